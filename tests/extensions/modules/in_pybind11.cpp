#include <pybind11/pybind11.h>

#include <stdexcept>

PYBIND11_MODULE(in_pybind11, module) {
    module.def("add", [](long long a, long long b) {
        if (b < 0) throw std::invalid_argument("negative");
        return a + b;
    });
}
