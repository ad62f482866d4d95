//! Output as lines to compare, with prompts, harness notes and volatile parts set aside.

use crate::trajectory::shell;
use regex::Regex;
use std::{collections::HashSet, num::NonZeroU16, sync::LazyLock};

/// The width of Terminus-2's terminal.
const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();
const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const SCROLLBACK: usize = 4000;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(\([\w.-]+\) )?((^[\w-]+|root)?@[\w.-]+:[/~][^#$]*|bash-\d\.\d+)[#$]( |$)")
});

static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        \d{4}[-/]\d\d[-/]\d\d[T\ _]\d\d:\d\d(:\d\d([.,]\d+)?)?
        | ((Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ +)?
          (\d\d?\ )?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\ +\d{1,4}\ +
          (\d\d:\d\d(:\d\d)?(\ [A-Z]{3})?(\ \d{4})?|\d{4})
        | \b\d\d?:\d\d:\d\d([.,]\d+)?
        | \b(\d+m)?\d+\.\d+\ ?(s|ms|us|µs|secs?|seconds)\b | \b\d+\ ?ms\b
        | \b[\d.]+\ ?[kKMG]i?B/s
        | \b1\d{9}(\d{3}|\.\d+)?\b
        | \b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
        | \b0x[0-9a-f]{8,}\b
        | \btmp[._]?[A-Za-z0-9_]{6,}
        | ^\[\d+\][-+]?\ +\d+ | (?i:\b(pid|process)[\ =:]*\d+)
        | ^(/usr)?(/bin/)?bash:\ (-c:\ |eval:\ )?(line\ \d+:\ )?
        | ^total\ \d+[KM]?$
        | ^d[-rwxsStT]{9}\S?\ +\d+\ \S+\ +\S+\ +[\d.]+K?",
    )
});
/// Commits and containers. Longer runs of digits are checksums, which follow from content.
static HEX_ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b([0-9a-f]{7,12}|[0-9a-f]{40})\b"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\d+"));
static CUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) \[\.\.\.\ output\ limited\ to | \[the\ harness\ cut | \d+\ \w+\ truncated
        | \[\.\.\.\ Observation\ truncated | <response\ clipped> | <persisted-output>
        | \[\.\.\.\ omitted\ \d+ | ^Total\ output\ lines:",
    )
});

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// What has to agree.
    pub key: String,
    text: String,
    /// It was typed, and a terminal shows typed text more or less often depending on timing.
    pub may_be_echo: bool,
}

/// `script` holds the commands that printed `text`.
pub fn split(text: &str, script: &str, is_screen: bool) -> Vec<Line> {
    let commands = shell::commands(script);
    let runs = |programs: &[&str]| commands.iter().any(|c| programs.contains(&c.program()));
    let describes_machine = runs(&["ps", "top", "df", "free", "uname", "hostname", "date"]);
    let prints_numbers = runs(&[
        "pgrep", "pidof", "jobs", "du", "stat", "ss", "lsof", "nproc",
    ]) || ["$!", "$$", "$RANDOM", ".pid"]
        .iter()
        .any(|w| script.contains(w));
    let is_git = runs(&["git"]);
    let typed: HashSet<_> = script.lines().filter(|_| is_screen).map(squeeze).collect();

    let mut lines = Vec::new();
    for text in unwrapped(text, is_screen) {
        let prompt = PROMPT.find(&text).filter(|_| is_screen);
        let text = text[..prompt.map_or(text.len(), |prompt| prompt.start())].trim_end();
        if text.is_empty() || is_screen && (text == ">" || text.starts_with("> ")) {
            continue;
        }
        let key = VOLATILE.replace_all(text, "");
        let key = HEX_ID.replace_all(&key, |id: &regex::Captures| {
            let is_number = id[0].bytes().all(|byte| byte.is_ascii_digit());
            if is_number && !is_git { &id[0] } else { "" }.to_owned()
        });
        let key = match prints_numbers || describes_machine {
            true => NUMBER.replace_all(&key, ""),
            false => key,
        };
        // Indentation is content, unless it only lines numbers up.
        let is_aligned = text.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let indent = text.len() - text.trim_start().len();
        let indent = if is_aligned || is_screen { 0 } else { indent };
        lines.push(Line {
            key: " ".repeat(indent) + &squeeze(&key),
            may_be_echo: typed.contains(&squeeze(text)) || is_screen && text == "^C",
            text: text.to_owned(),
        });
    }
    lines
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Joins the rows that a terminal broke, since a prompt of another length moves the breaks.
fn unwrapped(text: &str, is_screen: bool) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut goes_on = false;
    for row in text.lines() {
        match lines.last_mut() {
            Some(line) if goes_on && !PROMPT.is_match(row) => *line += row,
            _ => lines.push(row.to_owned()),
        }
        // A row that broke after spaces has lost them.
        goes_on = is_screen && row.trim_end().chars().count() + 4 >= COLUMNS.get().into();
    }
    lines
}

pub fn ends_at_prompt(text: &str) -> bool {
    let last = text.trim_end().lines().next_back().unwrap_or_default();
    PROMPT.find(last).is_some_and(|p| p.end() == last.len())
}

/// These list files as the file system happens to hold them.
pub fn has_no_fixed_order(script: &str) -> bool {
    shell::commands(script).iter().any(|command| {
        let has_flag = |flags: &[char]| {
            let mut arguments = command.arguments();
            arguments.any(|word| word.starts_with('-') && word.contains(flags))
        };
        match command.program() {
            "find" | "du" | "tar" | "rg" | "env" => true,
            "grep" | "cp" | "rm" => has_flag(&['r', 'R']),
            _ => false,
        }
    })
}

/// What the command itself printed, where the harness's answer says more.
pub fn without_harness_notes(text: &str) -> &str {
    const STANDS_FOR_NOTHING: [&str; 4] = [
        "(Bash completed with no output)",
        "(no output)",
        "(empty)",
        "Your command ran successfully and did not produce any output.",
    ];
    const TRAILERS: [&str; 10] = [
        "[stdout]\n",
        "[stderr]\n",
        "[metadata] ",
        "[error] tool reported failure",
        "Shell cwd was reset to ",
        "<bash_metadata>",
        "(Open file: ",
        "Error: (none)",
        "Exit Code: ",
        "Process Group PGID: ",
    ];
    let from_gemini = text.contains("\nProcess Group PGID: ");
    let output = text.split_once("Output: ").filter(|_| from_gemini);
    let text = output.map_or(text, |(_, output)| output);
    let starts_line = |at: &usize| *at == 0 || text[..*at].ends_with('\n');
    let trailers = TRAILERS.iter().flat_map(|t| text.match_indices(t));
    let end = trailers.map(|(at, _)| at).filter(starts_line).min();
    let text = &text[..end.unwrap_or(text.len())];
    match STANDS_FOR_NOTHING.contains(&text.trim()) {
        true => "",
        false => text,
    }
}

/// The whole lines before the place where the harness shortened the output, and whether it did.
pub fn before_cut(text: &str) -> (&str, bool) {
    let Some(cut) = CUT.find(text) else {
        return (text, false);
    };
    let head = text[..cut.start()].trim_end();
    (head.rsplit_once('\n').map_or("", |(whole, _)| whole), true)
}

/// Draws a terminal's output one observation at a time.
#[derive(Default)]
pub struct Screen {
    /// The row that the cursor was left on, usually a prompt.
    last_row: String,
    is_full_screen: bool,
}

impl Screen {
    /// Also says whether that is all there was to see, which a full-screen program rules out.
    pub fn show(&mut self, bytes: &[u8]) -> (String, bool) {
        let find = |sequence: &str| memchr::memmem::rfind(bytes, sequence.as_bytes());
        let (entered, left) = (find("\x1b[?1049h"), find("\x1b[?1049l"));
        let was_full_screen = self.is_full_screen;
        self.is_full_screen = entered > left || was_full_screen && left.is_none();

        let mut terminal = vt100::Parser::new(ROWS, COLUMNS, SCROLLBACK);
        terminal.process(self.last_row.as_bytes());
        terminal.process(bytes);
        let screen = terminal.screen_mut();
        let (row, column) = screen.cursor_position();
        let last_row = screen.rows(0, column).nth(row.into()).unwrap_or_default();
        self.last_row = last_row;

        screen.set_scrollback(usize::MAX);
        let hidden = screen.scrollback();
        let mut rows = Vec::new();
        for offset in (1..=hidden).rev() {
            screen.set_scrollback(offset);
            rows.extend(screen.rows(0, COLUMNS.get()).next());
        }
        screen.set_scrollback(0);
        rows.extend(screen.rows(0, COLUMNS.get()));
        let is_whole = !was_full_screen && !self.is_full_screen && hidden < SCROLLBACK;
        (rows.join("\n").trim_end().to_owned(), is_whole)
    }
}
