//! What a call printed, and the signs of failure in it. Only an output's end is read.

use crate::trajectory::{Call, Step};
use regex::Regex;
use std::sync::LazyLock;

const TAIL: usize = 1500;
/// How far ahead a command's echo is looked for on a shared screen.
const ECHO_REACH: usize = 16_000;

const CRASH: &str = r"Traceback \(most|Segmentation fault|command not found|\berror: |\bError[: ]|[a-z]Error: |\*\*\* |fatal: |CONFLICT|panicked at|Execution halted|undefined reference|already in use";

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")
}

static CRASHES: LazyLock<Regex> = LazyLock::new(|| compile(CRASH));
static FAILS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\bFAIL(?:ED)?\b|\b[1-9][0-9]* failed|AssertionError|MISMATCH|Segmentation fault|\*\*\* ",
    )
});
/// A test runner's own count, which source code and logs of other things seldom hold.
static COUNTS_FAILURES: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b[1-9][0-9]* (?:tests? )?(?:failed|failing|failures?)\b|\b[1-9][0-9]* errors? (?:in [0-9]|during collection)|FAILED \((?:failures|errors)=|test result: FAILED",
    )
});
static ENDS_IN_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"(?m)^(?:FAIL(?:ED)?\b|not ok\b|[A-Za-z]+Error: |Error: [A-Za-z]|AssertionError|make[ -~]*\*\*\* )|Segmentation fault|: FAIL(?:ED)?\b",
    )
});
static BROKEN: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"not found|Not found|No module named|timed out|[iI]nvalid option|unrecognized option")
});

#[derive(Clone, Copy, Default)]
pub struct Printed<'a> {
    text: &'a str,
    pub exited_badly: bool,
}

/// One for each of the step's calls. A shared screen is cut where each command is echoed.
pub fn of_step(step: &Step) -> Vec<Printed<'_>> {
    let mut screen = step.shared_outputs.first().map_or("", |o| o.text.as_str());
    let mut printed: Vec<Printed> = Vec::with_capacity(step.calls.len());
    let mut last_echoed: Option<usize> = None;
    for call in &step.calls {
        let mut own = Printed::default();
        let whole = &call.output.as_ref().or(step.shared_outputs.first());
        if let Some(output) = whole.filter(|_| call.output.is_some() || step.calls.len() == 1) {
            own.text = &output.text;
            own.exited_badly = output.failed || output.exit_code.is_some_and(|code| code != 0);
        } else if let Some(echo) = find_echo(screen, call) {
            if let Some(previous) = last_echoed.replace(printed.len()) {
                printed[previous].text = &screen[..echo];
            }
            screen = screen[echo..].split_once('\n').map_or("", |(_, rest)| rest);
            own.text = screen;
        }
        printed.push(own);
    }
    printed
}

fn find_echo(screen: &str, call: &Call) -> Option<usize> {
    let line = call
        .action
        .script()?
        .lines()
        .find(|line| !line.is_empty())?;
    screen[..screen.floor_char_boundary(ECHO_REACH)].find(&line[..line.floor_char_boundary(30)])
}

impl<'a> Printed<'a> {
    fn tail(&self) -> &'a str {
        let text = self.text.trim_end();
        &text[text.ceil_char_boundary(text.len().saturating_sub(TAIL))..]
    }

    /// Lines that begin with `> ` are a terminal's echo of a here-document.
    fn shows(&self, sign: &Regex) -> Option<&'a str> {
        let tail = self.tail();
        let echoed = |at: usize| {
            let line = tail[..at].rfind('\n').map_or(0, |end| end + 1);
            tail[line..].starts_with("> ")
        };
        let found = sign.find_iter(tail).find(|found| !echoed(found.start()))?;
        Some(found.as_str())
    }

    pub fn crashed(&self) -> bool {
        self.shows(&CRASHES).is_some()
    }

    pub fn reports_a_failed_test(&self) -> bool {
        self.shows(&FAILS).is_some()
    }

    /// The line that says so. Only a count is taken from a call that merely shows a file.
    pub fn failure(&self, ran_a_program: bool) -> Option<&'a str> {
        let lines = || {
            self.tail()
                .lines()
                .rev()
                .filter(|line| !line.starts_with("> ") && !line.trim().is_empty())
        };
        let counted = lines().take(12).find(|line| COUNTS_FAILURES.is_match(line));
        counted.or_else(|| {
            lines()
                .take(6)
                .find(|line| ran_a_program && ENDS_IN_FAILURE.is_match(line))
        })
    }

    pub fn shows_a_broken_check(&self) -> bool {
        self.shows(&BROKEN).is_some()
    }

    pub fn cannot_reach(&self, name: &str) -> bool {
        let tail = self.tail();
        ["No such file", "Permission denied", "Read-only file"]
            .iter()
            .filter(|complaint| tail.contains(**complaint))
            .any(|complaint| (tail.lines()).any(|l| l.contains(complaint) && l.contains(name)))
    }
}
