//! The products in int8 and bf16 of AOCL and of MKL, as matmul's peers.
//!
//! A is the weights, which they can pack. Where a peer cannot pack a factor, it runs without.

use super::on_host::{address, peer};
use super::{Entrant, flags::Product};
use crate::bench::library::Library;
use ferroblas_host::ElementType::*;
use ferroblas_host::Side;
use ferroblas_testkit::matmul::Role;

type Found<'a> = Option<Box<dyn Entrant + 'a>>;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "a peer reads it")] [u8; 64]);

fn room(bytes: usize) -> Vec<CacheLine> {
    vec![CacheLine([0; 64]); bytes.div_ceil(64)]
}

/// # Safety
/// `F` is the type of the function with this name.
unsafe fn function<F: Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: `F` is a pointer to this function, so it has the size and the bits of its address.
    library.symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
}

/// AOCL's product with scalars of type `S`. It takes row-major matrices and weights on the right,
/// so it is given the transposed problem.
fn aocl<'a, S: Copy + 'a>(
    product: &'a Product,
    library: &Library,
    [types, packing_types]: [&str; 2],
    [alpha, beta]: [S; 2],
) -> Found<'a> {
    #[rustfmt::skip]
    type Gemm<S> = unsafe extern "C" fn(
        u8, u8, u8, usize, usize, usize, S, *const u8, usize, u8, *const u8, usize, u8, S, *mut u8,
        usize, *const (),
    );
    type Size = unsafe extern "C" fn(u8, u8, u8, usize, usize) -> usize;
    type Reorder = unsafe extern "C" fn(u8, u8, u8, *const u8, *mut CacheLine, usize, usize, usize);
    // SAFETY: these are the signatures in aocl_gemm_interface_apis.h.
    let (gemm, size, reorder) = unsafe {
        (
            function::<Gemm<S>>(library, &format!("aocl_gemm_{types}"))?,
            function::<Size>(library, &format!("aocl_get_reorder_buf_size_{packing_types}")),
            function::<Reorder>(library, &format!("aocl_reorder_{packing_types}")),
        )
    };
    let [m, n, k] = product.operands.recipe.sizes;
    let [(transa, lda), (transb, ldb), (_, ldd)] = [Role::A, Role::B, Role::D].map(|role| {
        let (is_by_rows, leading) = product.lines_of(role);
        (if is_by_rows { b't' } else { b'n' }, leading)
    });
    let [a, b] = [Role::A, Role::B].map(|role| address(product, role));
    let packing = size.zip(reorder).filter(|_| product.call.prepacked == Some(Side::Left));
    // SAFETY: A has these dimensions, and its copy has the size that AOCL asks for.
    let packed = packing.map(|(size, reorder)| unsafe {
        let mut packed = room(size(b'r', transa, b'B', k, m));
        reorder(b'r', transa, b'B', a, packed.as_mut_ptr(), k, m, lda);
        packed
    });
    Some(peer(product, move |d| {
        let (a, format) = packed.as_ref().map_or((a, b'n'), |it| (it.as_ptr().cast(), b'r'));
        let no_epilogue = std::ptr::null();
        // SAFETY: the arrays have these dimensions, and outlive the call.
        unsafe {
            gemm(
                b'r',
                transb,
                transa,
                n,
                m,
                k,
                alpha,
                b,
                ldb,
                b'n',
                a,
                lda,
                format,
                beta,
                d,
                ldd,
                no_epilogue,
            );
        }
        Ok(())
    }))
}

/// MKL's product of `types`. The one for integers takes zero points too.
fn mkl<'a>(product: &'a Product, library: &Library, types: &str) -> Found<'a> {
    const COLUMN_MAJOR: i32 = 102;
    const PACKED: i32 = 151;
    const MATRIX_A: i32 = 161;
    const ONE_OFFSET: i32 = 173;
    #[rustfmt::skip]
    type OfIntegers = unsafe extern "C" fn(
        i32, i32, i32, i32, i32, i32, i32, f32, *const u8, i32, i8, *const u8, i32, i8, f32, *mut u8,
        i32, &i32,
    );
    #[rustfmt::skip]
    type OfFloats = unsafe extern "C" fn(
        i32, i32, i32, i32, i32, i32, f32, *const u8, i32, *const u8, i32, f32, *mut u8, i32,
    );
    type Size = unsafe extern "C" fn(i32, i32, i32, i32) -> usize;
    type Pack = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, *const u8, i32, *mut CacheLine);
    let packs = product.call.prepacked == Some(Side::Left);
    let name = format!("cblas_gemm_{types}");
    let gemm = if packs { format!("{name}_compute") } else { name.clone() };
    // SAFETY: these are the signatures in mkl_cblas.h. Only the product that has the types is
    // called.
    let (of_integers, of_floats, size, pack) = unsafe {
        (
            function::<OfIntegers>(library, &gemm)?,
            function::<OfFloats>(library, &gemm)?,
            function::<Size>(library, &format!("{name}_pack_get_size"))?,
            function::<Pack>(library, &format!("{name}_pack"))?,
        )
    };
    let recipe = product.operands.recipe;
    let ([m, n, k], alpha, beta) = (recipe.sizes.map(|it| it as i32), recipe.alpha, recipe.beta);
    let [(transa, lda), (transb, ldb), (_, ldd)] = [Role::A, Role::B, Role::D].map(|role| {
        let (is_by_rows, leading) = product.lines_of(role);
        (111 + i32::from(is_by_rows), leading as i32)
    });
    let [a, b] = [Role::A, Role::B].map(|role| address(product, role));
    // SAFETY: A has these dimensions, and its copy has the size that MKL asks for.
    let packed = packs.then(|| unsafe {
        let mut packed = room(size(MATRIX_A, m, n, k));
        pack(COLUMN_MAJOR, MATRIX_A, transa, m, n, k, a, lda, packed.as_mut_ptr());
        packed
    });
    Some(peer(product, move |d| {
        let (a, transa) = packed.as_ref().map_or((a, transa), |it| (it.as_ptr().cast(), PACKED));
        let order = COLUMN_MAJOR;
        // SAFETY: the arrays have these dimensions, and outlive the call.
        unsafe {
            if recipe.result == I32 {
                of_integers(
                    order, transa, transb, ONE_OFFSET, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta,
                    d, ldd, &0,
                );
            } else {
                of_floats(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, d, ldd);
            }
        }
        Ok(())
    }))
}

/// Without AVX-512 VNNI, AOCL's integer products return at once, and have computed nothing.
fn has_vnni() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The call of a library that has one of the two interfaces, for a plain product.
pub(super) fn enter<'a>(product: &'a Product, library: &Library) -> Found<'a> {
    let recipe = &product.operands.recipe;
    let floats = [recipe.alpha, recipe.beta];
    let integers = floats.map(|scalar| scalar as i32);
    let aocl_integers = |types| has_vnni().then(|| aocl(product, library, [types; 2], integers))?;
    let wide = "bf16bf16f32of32";
    match (recipe.factors.map(|factor| factor.element), recipe.result) {
        ([I8, U8], I32) => {
            aocl_integers("u8s8s32os32").or_else(|| mkl(product, library, "s8u8s32"))
        }
        ([I8, I8], I32) => aocl_integers("s8s8s32os32"),
        ([Bf16, Bf16], F32) => aocl(product, library, [wide; 2], floats)
            .or_else(|| mkl(product, library, "bf16bf16f32")),
        ([Bf16, Bf16], Bf16) => aocl(product, library, ["bf16bf16f32obf16", wide], floats),
        ([F16, F16], F32) => mkl(product, library, "f16f16f32"),
        _ => None,
    }
}
