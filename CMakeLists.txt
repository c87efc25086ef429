cmake_minimum_required(VERSION 3.20)
project(matfac LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP REQUIRED)

# Eigen comes from the cmeel-eigen build requirement, never from the system.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import importlib.metadata as m; print(m.distribution('cmeel-eigen').locate_file('cmeel.prefix'))"
  OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(Eigen3 CONFIG REQUIRED HINTS "${eigen_prefix}" NO_DEFAULT_PATH)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT MSVC)
  set(MATFAC_ISAS "baseline;v3;v4" CACHE STRING "Instruction sets to build the core for")
else()
  set(MATFAC_ISAS "baseline" CACHE STRING "Instruction sets to build the core for")
endif()
set(isa_flags_v3 -march=x86-64-v3)
set(isa_flags_v4 -march=x86-64-v4 -mprefer-vector-width=512)

option(MATFAC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
if(MATFAC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(NOT MSVC)
  # GCC reports Eigen's AVX-512 intrinsics as maybe uninitialized.
  add_compile_options(-Wall -Wextra -fno-math-errno -fno-trapping-math
                      "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
endif()
include_directories(cpp)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
file(GLOB engine_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "cpp/bindings/")

# The bindings see only plain views and no Eigen, so one baseline build serves every module.
add_library(bindings OBJECT ${binding_sources})
target_link_libraries(bindings PRIVATE pybind11::module)
target_compile_options(bindings PRIVATE "$<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O1>")

foreach(isa IN LISTS MATFAC_ISAS)
  add_library(engines_${isa} OBJECT ${engine_sources})
  target_compile_options(engines_${isa} PRIVATE ${isa_flags_${isa}})
  target_compile_definitions(engines_${isa} PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
  target_link_libraries(engines_${isa} PUBLIC OpenMP::OpenMP_CXX PRIVATE Eigen3::Eigen)

  Python_add_library(_core_${isa} MODULE WITH_SOABI cpp/bindings/entry/core.cpp)
  target_compile_definitions(_core_${isa} PRIVATE MATFAC_MODULE=_core_${isa})
  target_link_libraries(_core_${isa} PRIVATE bindings engines_${isa} pybind11::module)
  install(TARGETS _core_${isa} DESTINATION matfac/runtime)
endforeach()

Python_add_library(_probe MODULE WITH_SOABI cpp/bindings/entry/probe.cpp)
install(TARGETS _probe DESTINATION matfac/runtime)
