//! The symbols that are not BLAS routines: the reference's helpers, and the thread count.

use crate::argument::{Count, Letter};
use ferroblas_host::{self as host, c32, c64};

crate::routine::routines! {
    [fortran] ["lsame" f32]
    fn(a: Letter, b: Letter) -> usize { Ok((a.0 == b.0).into()) }

    [fortran fortran_sub cblas] ["scabs1" c32, "dcabs1" c64]
    fn(z: T) -> Real { Ok(z.re.abs() + z.im.abs()) }

    [fortran c] ["ferroblas_set_num_threads" f32]
    fn(count: Count) {
        host::set_threads(count.0);
        Ok(())
    }

    [fortran c] ["ferroblas_get_num_threads" f32]
    fn() -> usize { Ok(host::threads()) }
}
