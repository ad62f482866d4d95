//! Where a step or a call is in its trajectory.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{fmt, str::FromStr};

/// Step ids start again in each continuation file, which `segment` counts from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId {
    pub segment: u32,
    pub number: u32,
}

/// A tool call, written `STEP.CALL`, or `SEGMENT:STEP.CALL` in a continuation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub step: StepId,
    /// The zero-based position among the step's calls.
    pub call: u32,
}

impl StepId {
    pub fn call(self, call: u32) -> Address {
        Address { step: self, call }
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.segment {
            0 => f.pad(&self.number.to_string()),
            segment => f.pad(&format!("{segment}:{}", self.number)),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.step, self.call))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a call's address; write STEP.CALL, as in \"12.0\"")]
pub struct BadAddress(String);

impl FromStr for Address {
    type Err = BadAddress;

    fn from_str(text: &str) -> Result<Self, BadAddress> {
        let parse = || {
            let (segment, rest) = text.trim().split_once(':').unwrap_or(("0", text.trim()));
            let (number, call) = rest.split_once('.')?;
            let step = StepId {
                segment: segment.parse().ok()?,
                number: number.parse().ok()?,
            };
            Some(step.call(call.parse().ok()?))
        };
        parse().ok_or_else(|| BadAddress(text.to_owned()))
    }
}

impl Serialize for Address {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_sort_by_execution_not_by_text() {
        let written = ["2.0", "2.1", "2.10", "10.0", "1:1.0"];
        let parsed: Vec<Address> = written.iter().map(|a| a.parse().unwrap()).collect();
        assert!(parsed.is_sorted());
        let shown: Vec<String> = parsed.iter().map(Address::to_string).collect();
        assert_eq!(shown, written);
    }

    #[test]
    fn other_text_is_no_address() {
        for text in ["", "3", "3.", "a.0", "-1.0", "1:2:3.0", "3.0.1"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
