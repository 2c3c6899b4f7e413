//! The product for inference, on the host and for embedders.

use ferroblas_host::ElementType::{Bf16, F32, I8, I32};
use ferroblas_host::internal::forgo_extensions;
use ferroblas_host::matmul::{Epilogue, Factor, HostArray, Input, Output, Per, pack_weights};
use ferroblas_host::{self as host, F4E2M1x2, MatMut, MatRef, Side, VecRef, batch, matmul};
use ferroblas_kernel::Blas;
use ferroblas_testkit::check::{Mismatch, Verdict};
use ferroblas_testkit::matmul::{Bytes, Operands, Passing, Recipe, Role};
use ferroblas_testkit::{Pattern, call_matmul, matmul_views};
use ferroblas_tests::matmul::{self as cases, Pairing};
use ferroblas_tests::{Draw, Guarded, check_with_memory, on_every_machine, quietly};
use ferroblas_types::{internal::Erase, with_element};
use std::slice;

matmul_views! {
    host, HostArray;
    |array, memory: &'a [u8], start| array.typed(memory).get(start..).unwrap_or_default();
    |_, _: &'a mut [u8], _| array.typed_mut(memory).get_mut(start..).unwrap_or_default()
}

/// Who makes a single call.
#[derive(Clone, Copy)]
enum Caller {
    Host,
    Embedder(Blas),
}

/// Calls `work` with the packed copy of a factor's first matrix.
fn with_weights<R>(
    caller: Caller,
    side: Side,
    (array, memory): (&Bytes, &[u8]),
    work: impl FnOnce(HostArray) -> R,
) -> R {
    let (host::Shape { rows, cols }, (down, across)) = (array.shape, array.spacing.strides);
    let erased: Box<dyn Packed> = with_element!(factor array.element, |T| {
        let elements = array.typed::<T>(memory).get(array.start_of(0)..).unwrap_or_default();
        let matrix = MatRef::strided(elements, rows, cols, down, across).unwrap();
        let weights = match caller {
            Caller::Host => pack_weights(side, matrix),
            Caller::Embedder(blas) => {
                blas.pack_weights(side, matrix, vec![!0; blas.weights_len::<T>(side, array.shape)])
            }
        };
        Box::new(weights.unwrap())
    });
    work(erased.array())
}

trait Packed {
    fn array(&self) -> HostArray<'_>;
}

impl<T: matmul::Input> Packed for matmul::Weights<T> {
    fn array(&self) -> HostArray<'_> {
        self.erase()
    }
}

/// Makes the call. `memory` has each role's bytes, and `packed` takes the place of a factor's.
fn call<'a>(
    operands: &'a Operands,
    (caller, passing): (Caller, Passing),
    memory: [&'a [u8]; Role::ALL.len()],
    packed: Option<(Role, HostArray<'a>)>,
    d: &'a mut [u8],
) -> host::Result {
    let view_of = |role, problem| match packed {
        Some((packed_role, weights)) if packed_role == role => weights,
        _ => view(&operands[role], memory[role as usize], problem),
    };
    let Caller::Embedder(blas) = caller else {
        return call_matmul!(operands, passing, 1, view_of, d, matmul, batch::matmul);
    };
    let recipe = &operands.recipe;
    let ([a, b], epilogue) = recipe.arguments(|role| view_of(role, Some(0)));
    let [m, n, k] = recipe.sizes;
    let scratch = &mut vec![0x7fa0_0001; blas.matmul_scratch_len(m, n, k)];
    with_element!(result recipe.result, |T| {
        blas.matmul(a, b, epilogue, result::<T>(&operands[Role::D], d), scratch)
    })
}

fn property(draw: &mut Draw, pairing: Pairing) -> Verdict {
    let most_cols = draw.pick(&[150, 150, 4]);
    let (operands, passing) = cases::draw(draw, pairing, [300, most_cols, 900]);
    let l1 = draw.pick(&[0, 0, 0, 600, 32 << 10]);
    let blas = Blas::new().with_isa(host::isa()).unwrap().with_caches(l1, 16 * l1, 0);
    let caller =
        if l1 > 0 && passing == Passing::Single { Caller::Embedder(blas) } else { Caller::Host };
    let packs = draw.pick(&[None, None, Some((Role::A, Side::Left)), Some((Role::B, Side::Right))]);
    let packs = packs.filter(|&(role, _)| operands[role].count == 1);

    let copies = Role::ALL.map(|role| operands.get(role).map(|array| draw.guarded(array.bytes())));
    let memory = copies.each_ref().map(|copy| copy.as_ref().map_or(&[][..], Guarded::bytes));
    let mut d = draw.guarded(operands[Role::D].bytes());
    let mut run = |packed: Option<(Role, HostArray)>| {
        quietly(|| call(&operands, (caller, passing), memory, packed, d.bytes_mut()))
    };
    match packs {
        Some((role, side)) => {
            with_weights(caller, side, (&operands[role], memory[role as usize]), |it| {
                run(Some((role, it)))
            })?
        }
        None => run(None)?,
    }
    d.check_margin()?;
    operands.check(draw.record(d.bytes()), 0.0)
}

#[test]
fn integers() {
    check_with_memory(60, |draw| property(draw, Pairing::Integers));
}

#[test]
fn integers_without_vnni() {
    check_with_memory(25, |draw| {
        forgo_extensions();
        property(draw, Pairing::Integers)
    });
}

#[test]
fn sixteen_bits() {
    check_with_memory(25, |draw| property(draw, Pairing::SixteenBits));
}

#[test]
fn narrow_weights() {
    check_with_memory(50, |draw| property(draw, Pairing::NarrowWeights));
}

#[test]
fn any_two_types() {
    check_with_memory(50, |draw| property(draw, Pairing::Any));
}

/// Checks each product as it is, and with A packed.
fn check_all(all: &[Operands]) {
    for (operands, packs) in all.iter().flat_map(|it| [(it, false), (it, true)]) {
        let memory = Role::ALL.map(|role| operands.get(role).map_or(&[][..], Bytes::bytes));
        let mut d = operands[Role::D].clone();
        with_weights(
            Caller::Host,
            Side::Left,
            (&operands[Role::A], operands[Role::A].bytes()),
            |weights| {
                let packed = packs.then_some((Role::A, weights));
                call(operands, (Caller::Host, Passing::Single), memory, packed, d.bytes_mut())
                    .unwrap();
            },
        );
        let context =
            |wrong| Mismatch::new(format!("{}, {:?}: {wrong}", host::isa(), operands.recipe));
        operands.check(d.bytes(), 0.0).map_err(context).unwrap();
    }
}

fn with_real_blocks(all: &[Operands]) {
    on_every_machine(|tiny_blocks| check_all(if tiny_blocks { &[] } else { all }));
}

#[test]
fn every_bit_pattern_is_converted() {
    with_real_blocks(&cases::conversions(1));
    with_real_blocks(&cases::conversions_while_streaming());
}

#[test]
fn activations_are_within_their_bound() {
    with_real_blocks(&Vec::from_iter(cases::activations(F32)));
}

#[test]
fn extreme_integers_are_summed_exactly() {
    let all: Vec<_> = [[70, 7, 1100], [9, 2, 1100], [3, 4, 2101]]
        .into_iter()
        .flat_map(cases::extreme_integers)
        .collect();
    on_every_machine(|forgoes| {
        forgoes.then(forgo_extensions);
        check_all(&all);
    });
}

#[test]
fn integer_sums_wrap_only_in_a_result_of_i32() -> host::Result {
    fn product<T: Input, O: Output>(entry: T, k: usize, mut d: O) -> host::Result<O> {
        let entries = vec![entry; k];
        let a = MatRef::row_major(&entries, 1, k)?;
        matmul(a, a.t(), Epilogue::new(), MatMut::col_major(slice::from_mut(&mut d), 1, 1)?)?;
        Ok(d)
    }
    assert_eq!(product(255u8, 33_025, 0f32)?, (255 * 255 * 33_025) as f32);
    assert!(
        (product(255u8, 33_026, 0f32)? / (255.0 * 255.0 * 33_026.0) - 1.0).abs()
            < 33_028.0 * f32::EPSILON
    );
    assert_eq!(product(-128i8, 1 << 17, 0f32)?, 2f32.powi(31));
    assert_eq!(product(-128i8, 1 << 17, 0i32)?, i32::MIN);
    Ok(())
}

#[test]
fn a_matrix_of_one_row_serves_as_a_vector_of_scales() -> host::Result {
    let ones = Factor::new(MatRef::col_major(&[1i8; 4], 2, 2)?);
    let scales = MatRef::row_major(&[2f32, 3.0], 1, 2)?;
    let [a, b] = [Per::Row, Per::Col].map(|per| ones.scaled(per, scales));
    let mut d = [0f32; 4];
    matmul(a, b, Epilogue::new(), MatMut::col_major(&mut d, 2, 2)?)?;
    assert_eq!(d, [8.0, 12.0, 12.0, 18.0]);
    Ok(())
}

#[test]
fn products_deeper_and_wider_than_a_block_are_right() {
    let usual = |sizes, element, result| {
        cases::usual(Recipe::plain(sizes, [element; 2], result), Pattern::Uniform)
    };
    with_real_blocks(&[usual([70, 9, 20_000], I8, I32), usual([70, 1100, 2100], Bf16, F32)]);
    // The parts of these vectors are staggered.
    with_real_blocks(&[2048, 2101, 2600].map(|k| usual([9, 4, k], I8, I32)));
}

#[test]
fn arguments_that_do_not_go_together_are_refused_with_their_cause() -> host::Result {
    let (bytes, numbers) =
        (MatRef::col_major(&[1i8; 6], 2, 3)?, MatRef::col_major(&[1f32; 6], 2, 3)?);
    let (two, three) = (VecRef::new(&[1f32; 2]), VecRef::new(&[1f32; 3]));
    let weights = pack_weights(Side::Left, bytes)?;
    let pairs = [F4E2M1x2::default(); 6];
    let endless = MatRef::strided(&[1i8], 2, usize::MAX, 0, 0)?;
    let [a, b] = [Factor::new(bytes), Factor::new(bytes.t())];
    let plain = Epilogue::new();
    let refusals = [
        (a, a, plain, "a is 2x3 but b is 2x3"),
        (
            Factor::new(MatRef::col_major(&pairs, 2, 3)?),
            b,
            plain,
            "a, with two numbers to an element, is 2x6 but b is 3x2",
        ),
        (Factor::new(endless), Factor::new(endless.t()), plain, "k is over usize::MAX / 16"),
        (a.scaled(Per::Row, three), b, plain, "a's scales is 3x1 but its required size is 2x1"),
        (
            a,
            b.scaled(Per::Block(2, 1), two),
            plain,
            "b's scales is 2x1 but its required size is 2x2",
        ),
        (a.scaled(Per::Block(0, 1), two), b, plain, "a block cannot have a side of zero"),
        (a.zero_points(Per::Matrix, VecRef::new(&[1u8])), b, plain, "must have its type"),
        (a, b, plain.col_bias(three), "the column bias is 3x1 but d is 2x2"),
        (a, b, plain.plus(1.0, numbers), "c is 2x3 but d is 2x2"),
        (Factor::new(numbers), b, plain, "a result in i32 needs two factors of i8 or u8"),
        (a, b, plain.row_bias(two), "a result in i32 takes no scales, bias or activation"),
        (a, b, plain.alpha(0.5), "an alpha and a beta that an i32 can hold"),
        (a, b, plain.plus(1.0, numbers.submatrix(.., ..2)?), "needs a C of i32"),
        (Factor::new(&weights), Factor::new(&weights).t(), plain, "only one factor can be packed"),
    ];
    for (a, b, epilogue, cause) in refusals {
        let mut d = [7; 4];
        let message =
            matmul(a, b, epilogue, MatMut::col_major(&mut d, 2, 2)?).unwrap_err().to_string();
        assert!(message.starts_with("matmul: ") && message.contains(cause), "{message}");
        assert_eq!(d, [7; 4]);
    }
    let error = matmul(b, &weights, plain, MatMut::col_major(&mut [0; 9], 3, 3)?).unwrap_err();
    assert_eq!(error.to_string(), "matmul: the weights were packed for the other side");
    Ok(())
}
