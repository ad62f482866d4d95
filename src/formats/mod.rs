//! Readers from the files that harnesses write into the common model.

pub mod ctrf;
