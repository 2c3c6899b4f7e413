//! Finding drivers on other people's machines, with stubs in their place.

use crate::{Run, run_with, temporary};
use serde_json::Value;
use std::{fs, process::Command};

/// Functions of the HIP runtime that a stub need only return success from.
const HIP_NO_OPS: &str = "hipGetDevice hipSetDevice hipModuleLoadData hipModuleUnload \
    hipModuleGetFunction hipModuleLaunchKernel hipMemGetInfo hipFree hipHostFree hipMemcpyAsync \
    hipMemcpy2DAsync hipStreamCreateWithFlags hipStreamDestroy hipStreamWaitEvent \
    hipEventCreateWithFlags hipEventDestroy hipEventRecord hipEventQuery hipEventSynchronize \
    hipEventElapsedTime hipGetErrorString hipDeviceGetPCIBusId hipDeviceGetName";
const HIPRTC_NO_OPS: &str = "hiprtcCreateProgram hiprtcGetProgramLogSize hiprtcGetProgramLog \
    hiprtcGetCodeSize hiprtcGetCode hiprtcDestroyProgram";
const ROCBLAS_NO_OPS: &str = "rocblas_destroy_handle rocblas_set_stream rocblas_set_atomics_mode \
    rocblas_gemm_strided_batched_ex";

/// Builds the library `file` in a folder of the test's, and returns that folder. Each of
/// `functions` is a signature without its result, which is a status, and a body.
fn stub(folder: &str, file: &str, no_ops: &str, functions: &[(&str, &str)]) -> String {
    let folder = temporary(folder);
    fs::create_dir_all(&folder).unwrap();
    let no_ops = no_ops.split_whitespace().map(|name| (format!("{name}()"), "0"));
    let all = no_ops.chain(functions.iter().map(|&(signature, body)| (signature.into(), body)));
    let define = |(signature, body)| {
        format!("#[no_mangle] unsafe extern \"C\" fn {signature} -> u32 {{ {body} }}\n")
    };
    fs::write(format!("{folder}/stub.rs"), all.map(define).collect::<String>()).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.current_dir(&folder).args([
        "stub.rs",
        "--edition=2021",
        "--crate-type=cdylib",
        "-o",
        file,
    ]);
    assert!(rustc.status().unwrap().success());
    folder
}

/// A runtime of ROCm `major` with a gfx90a: device 0 is integrated and claims the most memory, and
/// device 1 is a separate card.
fn hip_runtime(folder: &str, major: u32) -> String {
    let (properties, offset) = match major {
        6.. => ("hipGetDevicePropertiesR0600(to: *mut u8)", 1160),
        _ => ("hipGetDeviceProperties(to: *mut u8)", 396),
    };
    let allocate = "*to = vec![0u128; bytes / 16 + 1].leak().as_ptr() as usize; 0";
    let functions = [
        ("hipRuntimeGetVersion(to: &mut u32)", &*format!("*to = {major}0200000; 0")),
        ("hipGetDeviceCount(to: &mut i32)", "*to = 2; 0"),
        ("hipDeviceGet(to: &mut i32, index: i32)", "*to = index; 0"),
        (
            "hipDeviceTotalMem(to: &mut usize, device: i32)",
            "*to = [62 << 30, 16 << 30][device as usize]; 0",
        ),
        (
            "hipDeviceGetAttribute(to: &mut i32, which: u32, device: i32)",
            "*to = match which { 16 => 1 - device, 63 | 87 => 64, _ => 65536 }; 0",
        ),
        ("hipMalloc(to: &mut usize, bytes: usize)", allocate),
        ("hipHostMalloc(to: &mut usize, bytes: usize)", allocate),
        (properties, &*format!("to.add({offset}).copy_from(b\"gfx90a:xnack-\".as_ptr(), 13); 0")),
    ];
    stub(folder, &format!("libamdhip64.so.{major}"), HIP_NO_OPS, &functions)
}

/// A compiler that prints its `name` and its last option.
fn hiprtc(folder: &str, major: u32, name: &str) -> String {
    let compile =
        "hiprtcCompileProgram(_: usize, count: i32, options: *const *const std::ffi::c_char)";
    let last = "std::ffi::CStr::from_ptr(*options.offset(count as isize - 1))";
    let body = format!("eprintln!(\"{name} {{:?}}\", {last}); 0");
    stub(folder, &format!("libhiprtc.so.{major}"), HIPRTC_NO_OPS, &[(compile, &body)])
}

fn info(variables: &[(&str, &str)]) -> Value {
    let run = run_with(variables, "info --json", b"");
    run.out.parse().unwrap_or_else(|_| panic!("{}", run.err))
}

fn product_on_hip(variables: &[(&str, &str)], flags: &str) -> Run {
    run_with(variables, &format!("bench -f gemm -i 1 -j 0 --rounds 1 --device hip:1 {flags}"), b"")
}

#[test]
fn one_rocm_is_chosen_and_its_compiler_is_told_the_architecture() {
    let system = hip_runtime("system", 5);
    hiprtc("system", 5, "the system's");
    let newer = hiprtc("newer", 7, "a stray");
    let own = hip_runtime("rocm/lib", 6);
    hiprtc("rocm/lib", 6, "its own");
    let create = ("rocblas_create_handle()", "eprintln!(\"rocBLAS 3\"); 0");
    stub("rocm/lib", "librocblas.so.3", ROCBLAS_NO_OPS, &[create]);

    // `ROCM_PATH` comes before the loader's path, and the other libraries from the runtime's
    // folder.
    let loader_path = format!("{system}:{newer}");
    let chosen = [("LD_LIBRARY_PATH", &*loader_path), ("ROCM_PATH", &temporary("rocm"))];
    let driver = &info(&chosen)["drivers"]["hip"];
    assert_eq!(driver["path"], format!("{own}/libamdhip64.so.6"));
    assert_eq!(driver["version"], "HIP 6.2");
    let run = product_on_hip(&chosen, "--vendor");
    assert!(run.status == 0 && run.err.contains("rocBLAS 3"), "{}", run.err);
    let run = product_on_hip(&chosen, "");
    assert!(run.err.starts_with("its own \"--offload-arch=gfx90a:xnack-\""), "{}", run.err);

    // Without it the newest runtime wins, wherever it is on the path.
    let both = format!("{system}:{own}");
    let found = info(&[("LD_LIBRARY_PATH", &both), ("ROCM_PATH", "")]);
    assert_eq!(found["drivers"]["hip"]["version"], "HIP 6.2");

    // ROCm 5 has the architecture elsewhere in another struct.
    let old = [("LD_LIBRARY_PATH", &*loader_path), ("ROCM_PATH", "")];
    let run = product_on_hip(&old, "");
    assert!(run.err.starts_with("the system's \"--offload-arch=gfx90a:xnack-\""), "{}", run.err);
}

#[test]
fn a_separate_card_is_better_than_an_integrated_one_with_more_memory() {
    hip_runtime("two-cards/lib", 7);
    let variables = [("ROCM_PATH", &*temporary("two-cards")), ("CUDA_VISIBLE_DEVICES", "-1")];
    fs::remove_file(temporary("two-cards/lib/libhiprtc.so.7")).unwrap_or_default();
    let without_compiler = run_with(&variables, "info", b"").out;
    assert!(without_compiler.contains("what to do: install hiprtc"), "{without_compiler}");

    hiprtc("two-cards/lib", 7, "");
    assert_eq!(info(&variables)["best_device"], "hip:1");
}

/// A driver of CUDA whose `cuInit` fails with `status`, which it describes by its `file` name.
fn failing_cuda(folder: &str, file: &str, status: &str) -> String {
    let describe = format!("*to = c\"{file} failed\".as_ptr(); 0");
    let functions = [
        ("cuInit()", status),
        ("cuDriverGetVersion(to: &mut i32)", "*to = 12040; 0"),
        ("cuGetErrorString(_: u32, to: &mut *const std::ffi::c_char)", &describe),
    ];
    stub(folder, file, "", &functions)
}

#[test]
fn a_toolkits_stub_does_not_hide_the_driver_and_any_status_is_an_error() {
    let stubs = failing_cuda("stubs", "libcuda.so", "34");
    // No version of CUDA has this status.
    let driver = failing_cuda("driver", "libcuda.so.1", "123456");
    let variables = [("LD_LIBRARY_PATH", &*format!("{stubs}:{driver}"))];
    let table = run_with(&variables, "info", b"").out;
    let version = format!("CUDA 12.4 from {driver}/libcuda.so.1");
    for words in ["libcuda.so.1 failed", &version, "what to do: install a driver of CUDA 12"] {
        assert!(table.contains(words), "{table}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn lavapipe_is_found_as_a_portability_driver_as_moltenvk_is() {
    let manifest = fs::read_to_string(std::env::var("VK_ICD_FILENAMES").unwrap()).unwrap();
    let mut manifest: Value = manifest.parse().unwrap();
    manifest["file_format_version"] = "1.0.1".into();
    manifest["ICD"]["is_portability_driver"] = true.into();
    let copy = temporary("portability.json");
    fs::write(&copy, manifest.to_string()).unwrap();
    let found = info(&[("VK_ICD_FILENAMES", &copy)]);
    assert_eq!(found["devices"][0]["id"], "vulkan:0", "{found}");
}

#[test]
#[ignore = "needs lavapipe"]
fn lavapipe_has_its_cooperative_matrices_used_only_when_asked() {
    let with_tier = |tier| info(&[("FERROBLAS_VULKAN_TIER", tier)]);
    let kernels =
        ["", "portable", "Cooperative"].map(|it| with_tier(it)["devices"][0]["kernels"].take());
    assert_eq!(kernels, ["SPIR-V", "SPIR-V", "SPIR-V with cooperative matrices"]);
    let refused = with_tier("fast")["unavailable_backends"]["vulkan"].to_string();
    assert!(refused.contains("FERROBLAS_VULKAN_TIER must be"), "{refused}");
    assert!(with_tier("")["devices"][0]["driver"].as_str().unwrap().contains("Mesa"));
}
