#include <Python.h>
#include <cuda_runtime.h>

#include <vector>

__global__ void twice(double *values) { values[threadIdx.x] *= 2; }

static PyObject *doubled(PyObject *, PyObject *list) {
    std::vector<double> values(PyList_Size(list));
    for (size_t i = 0; i < values.size(); i++) values[i] = PyFloat_AsDouble(PyList_GetItem(list, i));
    size_t size = values.size() * sizeof(double);
    double *on_device = nullptr;
    cudaError_t status = cudaMalloc(&on_device, size);
    if (!status) status = cudaMemcpy(on_device, values.data(), size, cudaMemcpyHostToDevice);
    if (!status) twice<<<1, values.size()>>>(on_device);
    if (!status) status = cudaGetLastError();
    if (!status) status = cudaMemcpy(values.data(), on_device, size, cudaMemcpyDeviceToHost);
    if (status) return PyErr_Format(PyExc_RuntimeError, "CUDA failed with %d", (int)status);
    cudaFree(on_device);
    PyObject *result = PyList_New(values.size());
    for (size_t i = 0; i < values.size(); i++) PyList_SetItem(result, i, PyFloat_FromDouble(values[i]));
    return result;
}

static PyMethodDef methods[] = {{"doubled", doubled, METH_O, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&module); }
