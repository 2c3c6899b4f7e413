cmake_minimum_required(VERSION 3.18)
project(clients C CXX)

find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE cblas.h REQUIRED)
add_executable(as_blas product.c)
target_include_directories(as_blas PRIVATE ${CBLAS_INCLUDE})
target_link_libraries(as_blas BLAS::BLAS)

find_package(ferroblas 0.1 REQUIRED)
add_executable(by_name product.c)
target_link_libraries(by_name ferroblas::ferroblas)

find_package(Eigen3 REQUIRED)
foreach(name with_eigen with_eigen_first)
  add_executable(${name} eigen.cpp)
  target_link_libraries(${name} ferroblas::ferroblas Eigen3::Eigen)
endforeach()
target_compile_definitions(with_eigen_first PRIVATE EIGEN_FIRST)
