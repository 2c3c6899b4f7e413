//! The files by which linkers, pkg-config and CMake find the C libraries.

use crate::dist::SYSTEM_LIBRARIES;
use anyhow::Result;
use std::path::Path;
use xshell::{Shell, cmd};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const CMAKE_CONFIG: &str = r#"get_filename_component(ferroblas_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET ferroblas::ferroblas)
  add_library(ferroblas::ferroblas SHARED IMPORTED)
  set_target_properties(ferroblas::ferroblas PROPERTIES
    IMPORTED_LOCATION "${ferroblas_PREFIX}/lib/libferroblas.so"
    IMPORTED_SONAME "libferroblas.so"
    INTERFACE_INCLUDE_DIRECTORIES "${ferroblas_PREFIX}/include")
endif()
"#;

/// Every version keeps what the earlier ones had.
const CMAKE_VERSION_CHECK: &str = "\
if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
";

/// Writes them into `lib`, which has the libraries.
pub fn write(shell: &Shell, lib: &Path) -> Result<()> {
    for name in ["libblas.so", "libcblas.so", "libcblas.so.3"] {
        cmd!(shell, "ln --symbolic --force libblas.so.3").arg(lib.join(name)).quiet().run()?;
    }
    let package = format!(
        "prefix=${{pcfiledir}}/../..\n\nName: ferroblas\nDescription: A fast BLAS and CBLAS\n\
         Version: {VERSION}\nCflags: -I${{prefix}}/include\nLibs: -L${{prefix}}/lib -lferroblas\n\
         Libs.private: {}\n",
        SYSTEM_LIBRARIES.join(" ")
    );
    shell.write_file(lib.join("pkgconfig/ferroblas.pc"), package)?;
    let cmake = lib.join("cmake/ferroblas");
    shell.write_file(cmake.join("ferroblasConfig.cmake"), CMAKE_CONFIG)?;
    let version = format!("set(PACKAGE_VERSION {VERSION})\n{CMAKE_VERSION_CHECK}");
    Ok(shell.write_file(cmake.join("ferroblasConfigVersion.cmake"), version)?)
}
