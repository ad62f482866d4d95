//! The agents whose tools behave in ways of their own.

use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Agent {
    ClaudeCode,
    Codex,
    GeminiCli,
    MiniSwe,
    OpenCode,
    OpenHands,
    Swe,
    Other,
}

impl Agent {
    pub fn named(name: Option<&str>) -> Self {
        let name = name.unwrap_or_default().to_lowercase();
        let name = name.replace(['-', '_', ' '], "");
        let known = [
            ("claudecode", Self::ClaudeCode),
            ("codex", Self::Codex),
            ("gemini", Self::GeminiCli),
            ("miniswe", Self::MiniSwe),
            ("opencode", Self::OpenCode),
            ("openhands", Self::OpenHands),
            ("sweagent", Self::Swe),
        ];
        let found = known.iter().find(|(start, _)| name.starts_with(start));
        found.map_or(Self::Other, |(_, agent)| *agent)
    }

    pub fn keeps_one_shell(self) -> bool {
        matches!(self, Self::OpenHands | Self::Swe)
    }

    /// How long it waits for a command that names no limit.
    pub fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Codex => 10,
            Self::MiniSwe | Self::OpenHands | Self::Swe => 30,
            Self::GeminiCli => 300,
            Self::ClaudeCode | Self::OpenCode | Self::Other => 120,
        })
    }
}
