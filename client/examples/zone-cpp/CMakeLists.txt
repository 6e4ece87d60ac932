# Builds against an installed timerd. For one outside the usual places, name its prefix:
#
#     cmake -B build -DCMAKE_PREFIX_PATH="$HOME/.local" && cmake --build build

cmake_minimum_required(VERSION 3.13)
project(zone LANGUAGES CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(timerd REQUIRED IMPORTED_TARGET timerd)

add_executable(zone zone.cpp)
target_compile_features(zone PRIVATE cxx_std_17)
target_link_libraries(zone PRIVATE PkgConfig::timerd)
