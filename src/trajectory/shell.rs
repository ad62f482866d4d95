//! Shell text, split into commands.
