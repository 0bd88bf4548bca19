"""Runs in the target's Python: gives one project's wheel real work, and checks the answer.

The arguments are the name of a function below, and the package to import.
"""

import base64
import ctypes
import importlib
import os
import struct
import sys
import zlib
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint32, c_void_p

TEXT = b"the quick brown fox jumps over the lazy dog; " * 200
FRAME = (
    "EgAKBhgM//sAgDJGEAAAVLPkqnYZBfw84jpEQVkN1vyKehee7pZbwalHYSvdvaxd0NtVdcVfnVdriBHeNK1UqM7NNIOi"
    "zuljEdPZRYlHAdv8uA=="
)


def bound(library, name, result, *parameters):
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


def argon2(package):
    """The test vector of the reference implementation's own README."""
    digest = ctypes.create_string_buffer(24)
    text = (c_char_p, c_size_t)
    run = bound(package.load(), "argon2i_hash_raw", c_int, *[c_uint32] * 3, *text * 3)
    assert run(2, 1 << 16, 4, b"password", 8, b"somesalt", 8, digest, 24) == 0
    assert digest.raw.hex() == "45d7ac72e76f242b20b77b9bf9bf9d5915894e669a24e6c6"


def brotli(package):
    packed, size = ctypes.create_string_buffer(len(TEXT)), c_size_t(len(TEXT))
    encode = package.load("brotlienc").BrotliEncoderCompress
    assert encode(9, 22, 0, c_size_t(len(TEXT)), TEXT, byref(size), packed)
    assert size.value < 100
    plain, length = ctypes.create_string_buffer(len(TEXT)), c_size_t(len(TEXT))
    assert (
        package.load("brotlidec").BrotliDecoderDecompress(size, packed, byref(length), plain) == 1
    )
    assert plain.raw == TEXT


def dav1d(package):
    """Decodes one lossless frame of 16 by 16 pixels, in which each pixel is 8 * x + 4 * y."""
    stream, library = base64.b64decode(FRAME), package.load()
    settings, data, picture = (ctypes.create_string_buffer(1024) for _ in range(3))
    decoder = c_void_p()
    library.dav1d_default_settings(settings)
    struct.pack_into("ii", settings, 0, 1, 1)  # One thread, and no delay.
    assert library.dav1d_open(byref(decoder), settings) == 0
    room = bound(library, "dav1d_data_create", c_void_p, c_void_p, c_size_t)(data, len(stream))
    ctypes.memmove(room, stream, len(stream))
    assert library.dav1d_send_data(decoder, data) == 0
    assert library.dav1d_get_picture(decoder, picture) == 0
    luma, stride = struct.unpack_from("16xP16xq", picture)
    for y in range(16):
        assert list(ctypes.string_at(luma + y * stride, 16)) == [8 * x + 4 * y for x in range(16)]


def magic(package):
    library = package.load()
    cookie = c_void_p(bound(library, "magic_open", c_void_p, c_int)(0))
    database = os.path.join(package.data_dir(), "share", "misc", "magic.mgc")
    assert library.magic_load(cookie, os.fsencode(database)) == 0
    describe = bound(library, "magic_buffer", c_char_p, c_void_p, c_char_p, c_size_t)
    image = _png()
    assert describe(cookie, image, len(image)).startswith(b"PNG image data, 2 x 1")


def fribidi(package):
    logical = [ord("a"), ord(" "), 0x5D0, 0x5D1, 0x5D2]
    given, visual = (c_uint32 * 5)(*logical), (c_uint32 * 5)()
    assert package.load().fribidi_log2vis(
        given, 5, byref(c_uint32(0x110)), visual, None, None, None
    )
    assert list(visual) == [*logical[:2], *logical[:1:-1]]


def ffi(package):
    library, interface = package.load(), ctypes.create_string_buffer(256)
    double = c_void_p(ctypes.addressof(c_int.in_dll(library, "ffi_type_double")))
    types = (c_void_p * 2)(double, double)
    abi = 2  # FFI_UNIX64, and on Windows FFI_GNUW64.
    assert library.ffi_prep_cif(interface, abi, 2, double, types) == 0
    target = ctypes.CFUNCTYPE(c_double, c_double, c_double)(lambda a, b: a / b)
    a, b, result = c_double(3), c_double(4), c_double()
    library.ffi_call(
        interface, target, byref(result), (c_void_p * 2)(*map(ctypes.addressof, (a, b)))
    )
    assert result.value == 0.75


def isal(package):
    """The second function exists only in assembly."""
    for name in ("crc32_gzip_refl", "crc32_gzip_refl_by8"):
        crc = bound(package.load(), name, c_uint32, c_uint32, c_char_p, ctypes.c_uint64)
        assert crc(0, TEXT, len(TEXT)) == zlib.crc32(TEXT)


def png(package):
    library, data = package.load(), _png()
    image = ctypes.create_string_buffer(struct.pack("PI", 0, 1), 128)
    assert library.png_image_begin_read_from_memory(image, data, c_size_t(len(data)))
    pixels = ctypes.create_string_buffer(6)
    assert library.png_image_finish_read(image, None, pixels, 0, None)
    assert pixels.raw == b"\1\2\3\4\5\6"


def _png():
    def chunk(kind, content):
        checked = kind + content
        return struct.pack(">I", len(content)) + checked + struct.pack(">I", zlib.crc32(checked))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0\1\2\3\4\5\6"))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def svm(package):
    """Learns which side of zero a number is on."""
    library, values = package.load(), [-2.0, -1.0, 1.0, 2.0]

    def row(value):
        return ctypes.create_string_buffer(struct.pack("idid", 1, value, -1, 0))

    rows = list(map(row, values))
    labels = (c_double * 4)(-1, -1, 1, 1)
    pointers = (c_void_p * 4)(*map(ctypes.addressof, rows))
    problem = struct.pack("iPP", 4, ctypes.addressof(labels), ctypes.addressof(pointers))
    settings = struct.pack("iiidddddiPPddii", 0, 0, 3, 1, 0, 10, 1e-3, 10, 0, 0, 0, 0.5, 0.1, 1, 0)
    model = bound(library, "svm_train", c_void_p, c_char_p, c_char_p)(problem, settings)
    predict = bound(library, "svm_predict", c_double, c_void_p, c_void_p)
    assert [predict(model, row(value)) for value in (-0.5, 0.5)] == [-1, 1]


def yaml(package):
    library, text, scalars = package.load(), b"a: [1, two]", []
    parser, event = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(256)
    assert library.yaml_parser_initialize(parser)
    library.yaml_parser_set_input_string(parser, text, c_size_t(len(text)))
    while library.yaml_parser_parse(parser, event) and (kind := event.raw[0]) != 2:
        if kind == 6:
            scalars.append(ctypes.string_at(struct.unpack_from("24xP", event)[0]))
    assert scalars == [b"a", b"1", b"two"]


def yaml_cpp(package):
    """Both functions return an object, and so take its address first. A short string is inline."""
    library = package.load()
    node, text = ctypes.create_string_buffer(256), ctypes.create_string_buffer(24)
    library._ZN4YAML4LoadEPKc(node, b"[1,   two]")
    library._ZN4YAML4DumpERKNS_4NodeE(text, node)
    assert text.raw[1:10] == b"[1, two]\0"


def lua(package):
    library = package.load()
    state = c_void_p(bound(library, "luaL_newstate", c_void_p)())
    library.luaL_openlibs(state)
    code = b"return select(2, pcall(error, string.format('%d', 6 * 7)))"
    assert library.luaL_loadstring(state, code) == 0
    assert library.lua_pcallk(state, 0, 1, 0, None, None) == 0
    top = bound(library, "lua_tolstring", c_char_p, c_void_p, c_int, POINTER(c_size_t))
    assert top(state, -1, None) == b"42"


globals()[sys.argv[1]](importlib.import_module(sys.argv[2]))
