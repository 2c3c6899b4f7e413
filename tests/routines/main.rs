//! Property tests of every routine against the reference.

mod level3;

/// A scalar type that routines take and the test kit checks.
trait Tested: ferroblas_host::Scalar + ferroblas_testkit::Value {}
impl<T: ferroblas_host::Scalar + ferroblas_testkit::Value> Tested for T {}
