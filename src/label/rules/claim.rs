//! What an agent says as it stops.

use crate::trajectory::{Action, Address, Speaker, Step, Trajectory};
use regex::Regex;
use std::sync::LazyLock;

const LONGEST: usize = 4000;

pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("a valid pattern")
}

static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:done|completed?|finished|fixed|implemented|pass(?:es|ed|ing)?|works|working|success(?:ful(?:ly)?)?|verified|resolved|created|ready)\b",
    )
});
static TESTS_PASS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:all(?: [\w-]+){0,4}|tests?|checks?|suite|everything)(?: now| are| is)* (?:pass(?:es|ed|ing)?|green)\b",
    )
});
static GIVES_UP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:I|we)(?: am| was| were|'m| have been)? (?:could ?n[o']t|can ?n[o']t|can't|unable|not able|failed to|did ?n[o']t (?:manage|finish))|\bunable to (?:complete|finish|solve|fix)|\bgiv(?:e|ing) up\b|\bnot (?:yet )?(?:done|complete|finished|fixed|solved)\b|\bstill fail",
    )
});
static OWNS_A_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bpre-?existing\b|\bunrelated\b|\b(?:expected|remaining|known|only|one|[1-9][0-9]*)(?: \w+){0,2} (?:fail(?:s|ed|ures?|ing)|errors?)\b|\b(?:fail(?:s|ures?)|errors?)(?: [!-~]+){0,6} (?:expected|because|due to|harmless)\b|\bexcept\b",
    )
});

pub struct Claim {
    /// The completion signal, for an agent that has one.
    pub signal: Option<Address>,
    pub words: String,
}

impl Claim {
    /// `None` for a run that was cut off.
    pub fn of(trajectory: &Trajectory) -> Option<Claim> {
        if !super::ends_by_choice(trajectory) {
            return None;
        }
        // Some harnesses ask "are you sure?", so the claim can span steps; a person's turn ends it.
        let is_done = |step: &Step| step.calls.iter().any(|call| call.action == Action::Done);
        let own = trajectory
            .steps
            .iter()
            .rev()
            .filter(|step| !step.copied && !step.sidechain);
        let mut closing: Vec<&Step> = Vec::new();
        for step in own.skip_while(|step| step.speaker != Speaker::Agent) {
            let works = step
                .calls
                .iter()
                .any(|call| !matches!(call.action, Action::Done | Action::Think));
            match step.speaker {
                Speaker::Agent if works => {
                    // A wordless signal often follows "it is done; one last look".
                    let is_wordless = !closing.is_empty()
                        && closing
                            .iter()
                            .all(|step| is_done(step) && step.message.trim().is_empty());
                    closing.extend(
                        (is_done(step) || is_wordless && SUCCESS.is_match(&step.message))
                            .then_some(step),
                    );
                    break;
                }
                Speaker::Agent => closing.push(step),
                Speaker::User if !closing.iter().any(|step| is_done(step)) => break,
                _ => {}
            }
        }
        let signals = || {
            closing
                .iter()
                .rev()
                .flat_map(|step| step.own_calls())
                .filter(|(_, call)| call.action == Action::Done)
        };
        let arguments = signals()
            .flat_map(|(_, call)| ["message", "answer"].map(|name| call.arguments[name].as_str()))
            .flatten();
        let mut words = closing
            .iter()
            .rev()
            .map(|step| step.message.as_str())
            .chain(arguments)
            .collect::<Vec<_>>()
            .join("\n");
        if words.trim().is_empty() {
            words = closing.iter().map(|step| step.reasoning.as_str()).collect();
        }
        words.truncate(words.floor_char_boundary(LONGEST));
        Some(Claim {
            signal: signals().next().map(|(at, _)| at),
            words,
        })
    }

    pub fn is_of_success(&self) -> bool {
        (self.signal.is_some() || SUCCESS.is_match(&self.words)) && !GIVES_UP.is_match(&self.words)
    }

    pub fn owns_a_failure(&self) -> bool {
        OWNS_A_FAILURE.is_match(&self.words)
    }

    /// The words in which it says that checks pass.
    pub fn of_passing_checks(&self) -> Option<&str> {
        Some(TESTS_PASS.find(&self.words)?.as_str())
    }

    pub fn sentences(&self) -> impl Iterator<Item = &str> {
        self.words.lines().flat_map(|line| line.split(". "))
    }
}
