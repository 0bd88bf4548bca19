#define PY_SSIZE_T_CLEAN
#include <Python.h>

static PyObject *add(PyObject *self, PyObject *arguments) {
    long long a, b;
    if (!PyArg_ParseTuple(arguments, "LL", &a, &b)) return NULL;
    if (b < 0) return PyErr_Format(PyExc_ValueError, "negative");
    return PyLong_FromLongLong(a + b);
}

static PyMethodDef methods[] = {{"add", add, METH_VARARGS, NULL}, {NULL}};
static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "in_c", NULL, 0, methods, slots};

PyMODINIT_FUNC PyInit_in_c(void) { return PyModuleDef_Init(&module); }
