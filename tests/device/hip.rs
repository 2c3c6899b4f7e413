//! What can be checked of HIP without an AMD card, on AMD's own compiler, headers and runtime. They
//! are where `ROCM_PATH` and `FERROBLAS_HIP_HEADERS` say.

use ferroblas_device::{Backend, Error, Fault, internal};
use xshell::{Shell, cmd};

#[test]
#[ignore = "needs ROCm"]
fn hiprtc_compiles_every_kernel() {
    for architecture in ["gfx90a:sramecc+:xnack-", "gfx942", "gfx1100"] {
        let codes = internal::hip_compile_all(architecture).unwrap_or_else(|log| panic!("{log}"));
        let has =
            |code: &[u8], text: &str| code.windows(text.len()).any(|it| it == text.as_bytes());
        assert!(
            codes.len() > 50 && codes.iter().all(|it| has(it, "run.kd") && has(it, architecture))
        );
    }
}

#[test]
#[ignore = "needs ROCm"]
fn our_declarations_agree_with_amds_headers() {
    // `is<...>(function)` is true if its result and parameters are pointers (0) or have these
    // sizes.
    let prelude = "#define __HIP_DISABLE_CPP_FUNCTIONS__
        #include <hip/hip_runtime_api.h>
        #include <hip/hiprtc.h>
        #include <type_traits>
        #include <utility>
        template <class T> constexpr int kind = std::is_pointer_v<T> ? 0 : sizeof(T);
        template <int... Kinds, class R, class... P> auto is(R (*)(P...)) -> std::is_same<
            std::integer_sequence<int, Kinds...>, std::integer_sequence<int, kind<R>, kind<P>...>>;
    ";
    let (shell, headers) = (Shell::new().unwrap(), std::env::var("FERROBLAS_HIP_HEADERS").unwrap());
    let compiles = |checks: &str| {
        let flags = ["-std=c++17", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", "-xc++", "-"];
        let compiler = cmd!(shell, "g++ -I{headers} {flags...}").stdin(prelude.to_owned() + checks);
        String::from_utf8(compiler.ignore_status().output().unwrap().stderr).unwrap()
    };
    let checks = internal::hip_header_check();
    assert_eq!(compiles(&checks), "");
    assert!(
        compiles(&checks.replacen("is<4, 0, 8", "is<4, 0, 4", 1))
            .contains("static assertion failed")
    );
}

#[test]
#[ignore = "needs ROCm, and no AMD card"]
fn the_runtimes_want_of_a_device_is_our_error() {
    let refused = Backend::Hip.devices().unwrap_err();
    assert!(matches!(refused, Error::Device { fault: Fault::NoDevice, .. }), "{refused}");
    assert!(refused.to_string().contains("no ROCm-capable device"), "{refused}");
}
