//! An operand whose array touches an unmapped page, so that any access past it is a crash.

use ferroblas_host::{BandRef, MatMut, MatRef, PackedMut, PackedRef, VecMut, VecRef};
use ferroblas_testkit::{Matrix, Placement, Stored, Value, check::Mismatch};
use std::hash::{DefaultHasher, Hasher};
use std::{cell::RefCell, ptr, rc::Rc, slice, sync::LazyLock};

/// Which end of the array touches the unmapped page.
#[derive(Clone, Copy)]
pub(crate) enum Guard {
    PageEnd,
    PageStart,
}

/// A multiple of every page size.
const PAGE: usize = 64 << 10;
/// How much of the array's other side is filled with NaN, and checked.
const MARGIN: usize = 256;

/// The bytes left before the page. qemu's masked loads read a whole vector, unlike a processor's.
static SLACK: LazyLock<usize> =
    LazyLock::new(|| std::env::var("FERROBLAS_TEST_SLACK").map_or(0, |it| it.parse().unwrap()));

/// How an operand's array is to be viewed.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Form {
    pub placement: Placement,
    pub rows: usize,
    pub cols: usize,
    pub conjugated: bool,
}

/// Defines the methods that view an operand as a band or as a packed triangle, with the views that
/// are in scope. The type must have `form`, `data` and `data_mut`.
#[macro_export]
macro_rules! compact_views {
    () => {
        /// A view of a band.
        pub fn band(&self) -> BandRef<'_, T> {
            let $crate::Form { placement, rows, cols, conjugated } = self.form();
            let Placement::Band { layout, below, above, leading } = placement else { panic!() };
            let view =
                BandRef::new(self.data(), layout, rows, cols, below, above, leading).unwrap();
            if conjugated { view.conj() } else { view }
        }

        /// A view of a packed triangle.
        pub fn packed(&self) -> PackedRef<'_, T> {
            let $crate::Form { placement, rows, conjugated, .. } = self.form();
            let Placement::Packed(layout, uplo) = placement else { panic!() };
            let view = PackedRef::new(self.data(), layout, uplo, rows).unwrap();
            if conjugated { view.conj() } else { view }
        }

        /// A mutable view of a packed triangle.
        pub fn packed_mut(&mut self) -> PackedMut<'_, T> {
            let $crate::Form { placement, rows, .. } = self.form();
            let Placement::Packed(layout, uplo) = placement else { panic!() };
            PackedMut::new(self.data_mut(), layout, uplo, rows).unwrap()
        }
    };
}

/// A stored matrix between unmapped pages.
pub struct Operand<T> {
    stored: Stored<T>,
    form: Form,
    mapping: (*mut libc::c_void, usize),
    array: *mut T,
    margin: *mut [u8; MARGIN],
    digest: Rc<RefCell<DefaultHasher>>,
}

impl<T: Value> Operand<T> {
    pub(crate) fn new(
        stored: Stored<T>,
        form: Form,
        guard: Guard,
        digest: Rc<RefCell<DefaultHasher>>,
    ) -> Self {
        let bytes = size_of_val(stored.data());
        let room = (bytes + MARGIN + *SLACK).next_multiple_of(PAGE);
        // SAFETY: a fresh mapping, whose middle is opened and has room for the array and its
        // margin.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
            let base = libc::mmap(ptr::null_mut(), room + 2 * PAGE, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(base, libc::MAP_FAILED);
            let open = base.byte_add(PAGE);
            assert_eq!(libc::mprotect(open, room, libc::PROT_READ | libc::PROT_WRITE), 0);
            let (array, margin) = match guard {
                Guard::PageEnd => {
                    let array = open.byte_add(room - *SLACK - bytes);
                    (array, array.byte_sub(MARGIN))
                }
                Guard::PageStart => (open, open.byte_add(bytes)),
            };
            let (array, margin) = (array.cast::<T>(), margin.cast::<[u8; MARGIN]>());
            array.copy_from_nonoverlapping(stored.data().as_ptr(), stored.data().len());
            margin.write([0xff; MARGIN]);
            Self { stored, form, mapping: (base, room + 2 * PAGE), array, margin, digest }
        }
    }

    /// How its array is viewed.
    pub fn form(&self) -> Form {
        self.form
    }

    compact_views!();

    /// The array.
    pub fn data(&self) -> &[T] {
        // SAFETY: initialised in `new`, and borrowed with `self`.
        unsafe { slice::from_raw_parts(self.array, self.stored.data().len()) }
    }

    /// The array, for writing.
    pub fn data_mut(&mut self) -> &mut [T] {
        // SAFETY: initialised in `new`, and borrowed mutably with `self`.
        unsafe { slice::from_raw_parts_mut(self.array, self.stored.data().len()) }
    }

    /// A view of the matrix that was drawn.
    pub fn view(&self) -> MatRef<'_, T> {
        let like = self.stored.view();
        let (down, across) = (like.row_stride(), like.col_stride());
        let view = MatRef::strided(self.data(), like.rows(), like.cols(), down, across).unwrap();
        if self.form.conjugated { view.conj() } else { view }
    }

    /// A mutable view of an output.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        let like = self.stored.view();
        let (shape, down, across) = (like.shape(), like.row_stride(), like.col_stride());
        MatMut::strided(self.data_mut(), shape.rows, shape.cols, down, across).unwrap()
    }

    /// A view of a vector.
    pub fn vector(&self) -> VecRef<'_, T> {
        self.view().col(0).unwrap()
    }

    /// A mutable view of a vector.
    pub fn vector_mut(&mut self) -> VecMut<'_, T> {
        self.view_mut().col(0).unwrap()
    }

    /// What an output holds now, if nothing around it was written. Its bits join the case's digest.
    pub fn read(&mut self) -> Result<Matrix<T>, Mismatch> {
        // SAFETY: initialised in `new`.
        if unsafe { self.margin.read() } != [0xff; MARGIN] {
            return Err(Mismatch::new("memory beside the array was written"));
        }
        let now = self.data().to_vec();
        self.stored.data_mut().copy_from_slice(&now);
        let matrix = self.stored.read()?;
        let entries = matrix.entries();
        // SAFETY: elements are plain numbers with no padding.
        let bytes = unsafe { slice::from_raw_parts(entries.as_ptr().cast(), size_of_val(entries)) };
        self.digest.borrow_mut().write(bytes);
        Ok(matrix)
    }
}

impl<T> Drop for Operand<T> {
    fn drop(&mut self) {
        // SAFETY: the mapping made in `new`, which no view borrows any more.
        unsafe { libc::munmap(self.mapping.0, self.mapping.1) };
    }
}
