#include <nanobind/nanobind.h>

#include <stdexcept>

NB_MODULE(in_nanobind, module) {
    module.def("add", [](long long a, long long b) {
        if (b < 0) throw std::invalid_argument("negative");
        return a + b;
    });
}
