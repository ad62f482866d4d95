//! Text of any size, scrolled and drawn at a cost that depends only on what is visible.

mod block;
pub mod highlight;
mod pager;
mod wrap;

pub use block::{Block, Fold, Look};
pub use pager::{Page, Pager};
pub use wrap::{fit, fit_middle};
