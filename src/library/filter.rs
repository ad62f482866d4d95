//! The filter language: `reward:0 model:qwen class:missed-error -is:reviewed`.
//!
//! Every term must hold. A comma offers alternatives, a leading `-` negates, and a bare word is
//! looked for in the name, the task and the model.

use super::{LabelSource, Library, Progress, Standing};
use crate::{
    label::{Meaning, Outcome, Rule, Verdict},
    stats::Class,
    trajectory::Reward,
};
use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
    sync::Arc,
};

/// Queries by name.
pub type Saved = BTreeMap<String, String>;

type Test = Arc<dyn Fn(&Standing) -> bool + Send + Sync>;
type Predicate = fn(&Standing) -> bool;
type TextOf = for<'a> fn(&Standing<'a>) -> Option<&'a str>;

enum Field {
    Text(TextOf),
    Tags,
    Number(fn(&Standing) -> Option<f64>),
    Words(fn() -> Vec<(&'static str, Test)>),
}

const FIELDS: &[(&str, Field)] = &[
    ("is", Field::Words(states)),
    ("task", Field::Text(|s| s.run.info.task_name.as_deref())),
    ("model", Field::Text(|s| s.run.info.model.as_deref())),
    ("agent", Field::Text(|s| s.run.info.agent.as_deref())),
    ("case", Field::Text(|s| Some(&s.run.info.case_id))),
    ("job", Field::Text(|s| s.run.job())),
    ("path", Field::Text(|s| s.run.source.path.to_str())),
    ("tag", Field::Tags),
    (
        "reward",
        Field::Number(|s| s.run.info.reward.map(Reward::value)),
    ),
    ("steps", Field::Number(|s| Some(s.run.steps as f64))),
    ("calls", Field::Number(|s| Some(s.run.tool_calls as f64))),
    ("turns", Field::Number(|s| Some(s.run.turns as f64))),
    (
        "tokens",
        Field::Number(|s| {
            Some(s.run.usage.input_tokens? as f64 + s.run.usage.output_tokens? as f64)
        }),
    ),
    ("cost", Field::Number(|s| s.run.usage.cost_usd)),
    ("score", Field::Number(|s| s.dossier.score)),
    (
        "surprise",
        Field::Number(|s| Some((s.dossier.score? - f64::from(s.passed()?)).abs())),
    ),
    ("finding", Field::Words(findings)),
    ("outcome", Field::Words(outcomes)),
    ("source", Field::Words(sources)),
    ("verdict", Field::Words(verdicts)),
    ("class", Field::Words(classes)),
];

const STATES: &[(&str, Predicate)] = &[
    ("disputed", |s| s.disputed()),
    ("reviewed", |s| s.my_label().is_some()),
    ("unreviewed", |s| s.my_label().is_none()),
    ("draft", |s| s.progress() == Progress::Draft),
    ("unsure", |s| s.progress() == Progress::Unsure),
    ("judged", |s| !s.dossier.judges.is_empty()),
    ("passing", |s| s.passed() == Some(true)),
    ("failing", |s| s.passed() == Some(false)),
    ("bookmarked", |s| s.is_bookmarked()),
    ("continued", |s| s.run.hand_over.is_some()),
    ("gated", |s| {
        s.run
            .hand_over
            .as_ref()
            .is_some_and(|hand_over| hand_over.gate.is_some())
    }),
    ("flagged", |s| s.findings().next().is_some()),
    ("blind", |s| !s.dossier.blind.is_empty()),
    ("untrusted", |s| s.untrusted()),
    ("stale", |s| s.stale.is_some()),
    ("warned", |s| !s.warnings().is_empty()),
];

fn test(test: impl Fn(&Standing) -> bool + Send + Sync + 'static) -> Test {
    Arc::new(test)
}

fn states() -> Vec<(&'static str, Test)> {
    STATES
        .iter()
        .map(|&(word, holds)| (word, test(holds)))
        .collect()
}

fn outcomes() -> Vec<(&'static str, Test)> {
    let means = |meaning| {
        test(move |s| {
            s.effective()
                .is_some_and(|(r, _)| r.label.meaning() == meaning)
        })
    };
    vec![
        (
            "exposes-error",
            means(Meaning::Checked(Outcome::ExposesError)),
        ),
        (
            "supports-pass",
            means(Meaning::Checked(Outcome::SupportsPass)),
        ),
        (
            "no-effective-result",
            means(Meaning::Checked(Outcome::NoEffectiveResult)),
        ),
        ("not-checked", means(Meaning::Unchecked)),
    ]
}

fn sources() -> Vec<(&'static str, Test)> {
    let from = |source| test(move |s| s.effective().map(|(_, source)| source) == source);
    let named = LabelSource::ALL.map(|source| (source.name(), from(Some(source))));
    named.into_iter().chain([("none", from(None))]).collect()
}

fn verdicts() -> Vec<(&'static str, Test)> {
    let is = |verdict| test(move |s| s.verdict() == verdict);
    vec![
        ("pass", is(Some(Verdict::Pass))),
        ("fail", is(Some(Verdict::Fail))),
        ("invalid", is(Some(Verdict::Invalid))),
        ("none", is(None)),
    ]
}

fn findings() -> Vec<(&'static str, Test)> {
    Vec::from(Rule::ALL.map(|rule| {
        (
            rule.name(),
            test(move |s| s.findings().any(|finding| finding.rule == rule)),
        )
    }))
}

fn classes() -> Vec<(&'static str, Test)> {
    Vec::from(Class::ALL.map(|class| (class.name(), test(move |s| s.classes().contains(&class)))))
}

#[derive(Clone, Default)]
pub struct Filter {
    query: String,
    /// Exact names or trajectory ids, from `--case`.
    cases: Vec<String>,
    terms: Vec<Test>,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadFilter(String);

impl Filter {
    pub fn with_cases(self, cases: Vec<String>) -> Self {
        Filter { cases, ..self }
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    pub fn cases(&self) -> &[String] {
        &self.cases
    }

    pub fn unknown_case(&self, library: &Library) -> Option<&String> {
        let known = |case: &&String| library.keys().any(|key| library.run(key).is_named(case));
        self.cases.iter().find(|case| !known(case))
    }

    pub fn matches(&self, standing: &Standing) -> bool {
        let named = |case: &String| standing.run.is_named(case);
        (self.cases.is_empty() || self.cases.iter().any(named))
            && self.terms.iter().all(|term| term(standing))
    }

    /// What could follow from the last, unfinished term of a query: fields, saved filters, or a field's values.
    pub fn completions(term: &str, library: &Library, saved: &Saved) -> Vec<String> {
        let (sign, term) = term.split_at(usize::from(term.starts_with('-')));
        let Some((name, values)) = term.split_once(':') else {
            let offers = saved
                .keys()
                .map(|name| format!("@{name}"))
                .chain(FIELDS.iter().map(|(name, _)| format!("{name}:")));
            return offers
                .filter(|offer| offer.starts_with(term))
                .map(|offer| format!("{sign}{offer}"))
                .collect();
        };
        let (earlier, typed) = values.split_at(values.rfind(',').map_or(0, |comma| comma + 1));
        let standings = library.keys().map(|key| library.standing(key));
        let known: Vec<&str> = match field(name) {
            Ok(Field::Words(words)) => words().iter().map(|(word, _)| *word).collect(),
            Ok(Field::Tags) => Vec::from_iter(library.tags()),
            Ok(Field::Text(text)) => {
                let distinct: HashSet<&str> = standings
                    .filter_map(|standing| text(&standing))
                    .filter(|value| value.starts_with(typed))
                    .collect();
                Vec::from_iter(BTreeSet::from_iter(distinct))
            }
            _ => Vec::new(),
        };
        let needs_no_quotes = |value: &&str| {
            !value.contains(|c: char| c.is_whitespace() || c.is_control() || "'\"\\,".contains(c))
        };
        let fitting = known
            .into_iter()
            .filter(|value| value.starts_with(typed))
            .filter(needs_no_quotes);
        fitting
            .map(|value| format!("{sign}{name}:{earlier}{value}"))
            .collect()
    }

    pub fn parse(query: &str, saved: &Saved) -> Result<Self, BadFilter> {
        let words = shlex::split(query).ok_or_else(|| BadFilter("a quote is not closed".into()))?;
        let terms = words
            .iter()
            .map(|word| term(word, saved))
            .collect::<Result<_, _>>()?;
        Ok(Filter {
            query: query.trim().to_owned(),
            cases: Vec::new(),
            terms,
        })
    }
}

/// The query as it is kept under `name`: a mention of that very filter becomes what it stood for.
pub fn to_save(name: &str, query: &str, saved: &Saved) -> Result<String, BadFilter> {
    let words = query.trim().split(' ').map(|word| match saved.get(name) {
        Some(before) if word.strip_prefix('@') == Some(name) => before,
        _ => word,
    });
    let (query, mut others) = (words.collect::<Vec<_>>().join(" "), saved.clone());
    others.remove(name);
    Filter::parse(&query, &others).map(|_| query)
}

/// A name for a tag or a saved filter, as it can be typed in a query.
pub fn plain_name(text: &str) -> Result<String, BadFilter> {
    let name = text.trim_start_matches(['#', '@']).to_lowercase();
    match name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./".contains(c))
    {
        true => Ok(name),
        false => Err(BadFilter(format!(
            "{text:?} cannot be a name; start with a letter or a digit, and use those and - _ . /"
        ))),
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Filter({:?}, {:?})", self.query, self.cases)
    }
}

fn field(name: &str) -> Result<&'static Field, BadFilter> {
    let found = FIELDS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, field)| field).ok_or_else(|| {
        let names: Vec<&str> = FIELDS.iter().map(|(name, _)| *name).collect();
        BadFilter(format!(
            "there is no field {name:?}; use {}",
            names.join(", ")
        ))
    })
}

fn term(word: &str, saved: &Saved) -> Result<Test, BadFilter> {
    let (negated, word) = word
        .strip_prefix('-')
        .map_or((false, word), |rest| (true, rest));
    let options = match word.split_once(':') {
        _ if let Some(name) = word.strip_prefix('@') => {
            // Without itself, a filter that names itself ends in an error and not in a loop.
            let mut others = saved.clone();
            let known = Vec::from_iter(saved.keys().map(|name| format!("@{name}"))).join(", ");
            let cure = if known.is_empty() {
                "save one with `list --save-filter`".to_owned()
            } else {
                format!("use {known}")
            };
            let query = others
                .remove(name)
                .ok_or_else(|| BadFilter(format!("there is no saved filter {word}; {cure}")))?;
            let filter = Filter::parse(&query, &others)?;
            vec![test(move |s| filter.matches(s))]
        }

        Some((name, values)) => {
            let field = field(name)?;
            let values = values.split(',').map(|value| field.test(name, value));
            values.collect::<Result<_, _>>()?
        }
        None => (["case", "task", "model"].iter())
            .map(|name| field(name)?.test(name, word))
            .collect::<Result<Vec<_>, _>>()?,
    };
    Ok(test(move |s| {
        options.iter().any(|option| option(s)) != negated
    }))
}

impl Field {
    fn test(&self, name: &str, value: &str) -> Result<Test, BadFilter> {
        let value = value.to_lowercase();
        match *self {
            Field::Text(text) => {
                let pattern = match value.strip_prefix('=') {
                    Some(whole) => format!("(?i)^{}$", regex::escape(whole)),
                    None => format!("(?i){}", regex::escape(&value)),
                };
                let pattern = regex::Regex::new(&pattern)
                    .map_err(|_| BadFilter(format!("{name}: the text is too long")))?;
                Ok(test(move |s| pattern.is_match(text(s).unwrap_or(""))))
            }
            Field::Tags => Ok(test(move |s| s.dossier.tags.contains(&value))),
            Field::Number(number) if value == "none" => Ok(test(move |s| number(s).is_none())),
            Field::Number(number) => {
                let digits = value.trim_start_matches(['<', '>', '=']);
                let bound: f64 = digits.parse().map_err(|_| {
                    BadFilter(format!(
                        "{name}: takes a number, as in {name}:0, {name}:>=1 or {name}:none"
                    ))
                })?;
                let signs = &value[..value.len() - digits.len()];
                let (less, more) = (signs.contains('<'), signs.contains('>'));
                let equal = signs.contains('=') || signs.is_empty();
                Ok(test(move |s| {
                    match number(s).and_then(|n| n.partial_cmp(&bound)) {
                        Some(Ordering::Less) => less,
                        Some(Ordering::Equal) => equal,
                        Some(Ordering::Greater) => more,
                        None => false,
                    }
                }))
            }
            Field::Words(words) => {
                let (words, value) = (words(), value.replace('_', "-"));
                let found = words.iter().find(|(word, _)| *word == value);
                found.map(|(_, test)| test.clone()).ok_or_else(|| {
                    let known: Vec<&str> = words.iter().map(|(word, _)| *word).collect();
                    BadFilter(format!("{name}: takes {}", known.join(", ")))
                })
            }
        }
    }
}
