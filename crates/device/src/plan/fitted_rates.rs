use super::rates::Rates;

pub const FITTED: &[(&str, Rates)] = &[];
