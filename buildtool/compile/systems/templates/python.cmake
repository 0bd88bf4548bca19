# find_package looks in this folder first, even before the modules of CMake and of the project.
foreach(_buildtool_name python python3 pythoninterp pythonlibs pythonlibsnew)
  foreach(_buildtool_part config config-version)
    configure_file("${CMAKE_CURRENT_LIST_DIR}/python-${_buildtool_part}.cmake"
      "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${_buildtool_name}-${_buildtool_part}.cmake" COPYONLY)
  endforeach()
endforeach()
