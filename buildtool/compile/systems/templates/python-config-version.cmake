# Accepts a request for any version, or range, that the Python of this build satisfies.

string(REGEX MATCH "^[0-9.]+" PACKAGE_VERSION "${BUILDTOOL_PYTHON_VERSION}")
set(PACKAGE_VERSION_COMPATIBLE TRUE)
if(PACKAGE_FIND_VERSION AND PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE FALSE)
  message(WARNING "The project needs Python ${PACKAGE_FIND_VERSION}, and this build is for "
    "${PACKAGE_VERSION}. Raise requires-python or limited-api in the recipe.")
endif()
if(PACKAGE_VERSION MATCHES "^${PACKAGE_FIND_VERSION}(\\.|$)")
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
