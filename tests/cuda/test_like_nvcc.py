"""What clang makes of a source for Windows, beside what nvcc makes of it for Linux."""

import itertools
import json
import re
from pathlib import Path

import pytest

from support.cli import buildtool, write_files
from support.cuda import recipe

OF_ONE = """
    abs acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx erfinv exp
    exp10 exp2 expm1 fabs floor lgamma log log10 log1p log2 logb nearbyint normcdf rcbrt rint round
    rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc
    """.split()  # noqa: SIM905
OF_TWO = """
    atan2 copysign fdim fmax fmin fmod hypot ldexp max min nextafter pow remainder scalbn
    """.split()  # noqa: SIM905
TYPES = ("float", "double", "int", "unsigned", "long long")
FAST = ("cos", "exp", "exp10", "exp2", "log", "log10", "log2", "sin", "sqrt", "tan", "tanh")
FAST_CALLS = (
    *(f"{name}{suffix}(*x)" for name in FAST for suffix in ("f", "")),
    *("powf(x[0], x[1])", "pow(x[0], x[1])", "fdividef(x[0], x[1])", "x[0] / x[1]"),
    "(sincosf(*x, x + 1, x + 2), 0)",
)
# A call's result becomes a comment in the PTX: its size, its kind, or 0 if there is no such call.
RESULT_TYPES = """
    #include <cmath>
    #include <type_traits>
    template <class T> struct Code {
      enum { value = sizeof(T) * 100 + std::is_floating_point<T>() * 10 + std::is_signed<T>() };
    };
    #define PROBE(id, name)                                                          \\
      template <class... A> __device__ auto id(int, A... a) -> Code<decltype(name(a...))>; \\
      template <class... A> __device__ std::integral_constant<int, 0> id(long, A...);
    #define SHOW(text, ...) \\
      asm volatile("// " text " gives %0" ::"n"((int)decltype(__VA_ARGS__)::value));
"""
# Only a warp's leader sets the variable, as is usual when a warp shares one atomic addition.
SHUFFLE = """
    __global__ void aggregate(int *counter, int *out) {
      int base;
      if (threadIdx.x % 32 == 0) base = atomicAdd(counter, 32);
      out[threadIdx.x] = __shfl_sync(0xffffffff, base, 0) + threadIdx.x % 32;
    }
"""
MACROS = """
    #if !defined(__CUDACC_RDC__)
    #error a pass lacks the macro
    #endif
    __global__ void only() {}
    #ifdef __CUDA_ARCH__
    int architecture = __CUDA_ARCH__;
    #endif
"""
RANDOM = """
    #include <curand_kernel.h>
    __global__ void draw(curandState *state, curandStateMtgp32 *twister, float *out) {
      curand_init(1, threadIdx.x, 0, state);
      *out = curand_normal(state) + curand_uniform(twister);
    }
"""
COMMANDS = {
    "types": "-ptx types.cu",
    "fast": "-ptx -use_fast_math fast.cu",
    "exact": "-ptx fast.cu",
    "shuffle": "-ptx shuffle.cu",
    "macros": "-dc macros.cu -o macros.o && nvcc -arch=sm_90 -rdc=true -E macros.cu",
    "random": "-c random.cu -o random.o && nvcc -arch=sm_90 -ptx random.cu",
}


def result_types():
    probes, calls = [], []
    for names, count in ((OF_ONE, 1), (OF_TWO, 2)):
        for name in names:
            probes.append(f"PROBE(probe_{name}, {name})")
            for types in itertools.product(TYPES, repeat=count):
                arguments = ", ".join(f"({each})1" for each in types)
                calls.append(f'SHOW("{name}({", ".join(types)})", probe_{name}(0, {arguments}))')
    return "\n".join((RESULT_TYPES, *probes, "__global__ void show() {", *calls, "}"))


def outputs_for(target, folder):
    """Runs each command in a script build, and returns what it wrote."""
    kernels = (
        f'extern "C" __global__ void k{index}(float *x) {{ *x = {call}; }}\n'
        for index, call in enumerate(FAST_CALLS)
    )
    lines = (
        f'nvcc -arch=sm_90 {words} -o out && echo "<{name}>" && cat out && echo "</{name}>"\n'
        for name, words in COMMANDS.items()
    )
    build = 'system = "script"\nscript = "sh build.sh"\ncuda = [13]'
    contents = {
        "recipe.toml": recipe(build, 'stubs = ["cudart", "curand"]'),
        "build.sh": f"{''.join(lines)}$CC -shared a.c -o libdemo.so",
        "a.c": "int a;",
        "types.cu": result_types(),
        "fast.cu": "".join(kernels),
        "shuffle.cu": SHUFFLE,
        "macros.cu": MACROS,
        "random.cu": RANDOM,
    }
    built = buildtool("build", f"--platform={target}", "--json", cwd=write_files(folder, contents))
    log = Path(json.loads(built.stdout)["results"][0]["log"]).read_text("utf-8")
    outputs = dict(re.findall(r"^<(\w+)>$(.*?)</\1>", log, re.M | re.S))
    assert outputs.keys() == COMMANDS.keys(), re.findall(".*error.*", log)
    return outputs


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    made = [outputs_for(each, tmp_path_factory.mktemp(each)) for each in ("win-x64", "linux-x64")]
    return lambda name: [each[name] for each in made]


def test_math_functions_return_the_same_types(both):
    clang, nvcc = (dict(re.findall(r"// (.*) gives (\d+)", ptx)) for ptx in both("types"))
    assert (nvcc["pow(float, int)"], nvcc["pow(float, float)"]) == ("811", "411")
    accepted = {call: code for call, code in nvcc.items() if code != "0"}
    assert {c: (clang[c], code) for c, code in accepted.items() if clang[c] != code} == {}


def approximations(ptx):
    bodies = dict(re.findall(r"\.entry k(\d+)\((.*?)^}", ptx, re.M | re.S))
    return {
        call: (sorted(re.findall(r"\w+\.approx\S*", body)), body.count(";") < 25)
        for index, call in enumerate(FAST_CALLS)
        if (body := bodies[str(index)])
    }


def test_fast_math_takes_the_same_approximations(both):
    clang, nvcc = map(approximations, both("fast"))
    assert all(is_short for _, is_short in nvcc.values())
    assert clang == nvcc


def test_without_fast_math_the_accurate_functions_stay(both):
    for ptx in both("exact"):
        found = approximations(ptx)
        assert not any(found[call][1] for call in ("tanf(*x)", "tanhf(*x)", "powf(x[0], x[1])"))


def test_a_variable_that_only_one_thread_sets_may_be_shuffled(both):
    for ptx in both("shuffle"):
        assert re.search(r"@%p\d+\s+bra.*atom\..*shfl\..*add\.s32", ptx, re.S)


def test_every_pass_knows_of_separable_compilation_and_preprocessing_is_the_devices(both):
    assert all("int architecture = 900;" in text for text in both("macros"))


def test_curands_device_functions_compile(both):
    assert all(".entry _Z4draw" in ptx for ptx in both("random"))
