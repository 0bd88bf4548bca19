project('styles', 'c', default_options: ['cpp_std=c++17'])
py = import('python').find_installation(pure: false)
styles = get_option('STYLES').split(';')

if 'in_c' in styles
  py.extension_module('in_c', 'in_c.c', subdir: 'styles', install: true)
endif
if 'in_cython' in styles
  add_languages('cython')
  py.extension_module('in_cython', 'in_cython.pyx', subdir: 'styles', install: true,
    cython_args: ['--module-name', 'styles.in_cython'])
endif
if 'in_pybind11' in styles
  add_languages('cpp', native: false)
  py.extension_module('in_pybind11', 'in_pybind11.cpp', dependencies: dependency('pybind11'),
    subdir: 'styles', install: true)
endif
