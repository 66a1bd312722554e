# Finds system libraries. A missing one stops the build with the name of its package.

find_package(Threads REQUIRED)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "philomark needs pkg-config. On Debian or Ubuntu: apt install pkg-config")
endif()

# Defines the target PkgConfig::<name> for a pkg-config module.
function(pm_require name module debian_package)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${module})
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR
            "philomark needs ${module}. On Debian or Ubuntu: apt install ${debian_package}")
  endif()
endfunction()

find_package(OpenSSL 3 COMPONENTS Crypto)
if(NOT OPENSSL_FOUND)
  message(FATAL_ERROR "philomark needs OpenSSL 3. On Debian or Ubuntu: apt install libssl-dev")
endif()
pm_require(yaml yaml-0.1 libyaml-dev)
