//! Options and element types, to and from text.

use ferroblas_types::{Diag, ElementType, Layout, Op, Side, Uplo};

#[test]
fn what_is_printed_parses_back_in_any_case() {
    macro_rules! check {
        ($($option:ty: $letters:literal),+) => {$(
            assert_eq!(<$option>::ALL.iter().map(|o| o.to_char()).collect::<String>(), $letters);
            for &option in <$option>::ALL {
                let name = option.to_string();
                let letter = option.to_char();
                let lowercase = letter.to_ascii_lowercase();
                for text in [name.to_uppercase(), name, letter.into(), lowercase.into()] {
                    assert_eq!(text.parse(), Ok(option));
                }
                assert_eq!(lowercase.try_into(), Ok(option));
            }
            for text in ["", "x", "nn", "é", " l"] {
                assert!(text.parse::<$option>().is_err());
            }
        )+};
    }
    check!(Op: "NTC", Uplo: "UL", Side: "LR", Diag: "NU", Layout: "CR");
    for &ty in ElementType::ALL {
        assert_eq!(ty.to_string().to_uppercase().parse(), Ok(ty));
        assert_eq!(ty.prefix().parse(), Ok(ty));
    }
}

#[test]
fn other_libraries_spellings_parse() {
    assert_eq!("Conj".parse(), Ok(Op::ConjTrans));
    assert_eq!("row".parse(), Ok(Layout::RowMajor));
    assert_eq!("f64_c".parse(), Ok(ElementType::C64));
    let refusal = "q".parse::<Side>().unwrap_err();
    assert_eq!(refusal.to_string(), "unknown side: expected L, R, left or right");
}
