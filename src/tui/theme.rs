//! Colours by role, from TOML files.

use crate::{formats::file, trajectory::text as terminal};
use anyhow::{Context, Result};
use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use std::{collections::HashMap, path::Path};

const BUILT_IN: [(&str, &str); 5] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    (
        "high-contrast",
        include_str!("../../themes/high-contrast.toml"),
    ),
    (
        "colour-blind",
        include_str!("../../themes/colour-blind.toml"),
    ),
    ("terminal", include_str!("../../themes/terminal.toml")),
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Takes the style of whatever it is drawn on.
    #[default]
    #[serde(skip)]
    Plain,
    Text,
    Dim,
    Heading,
    Bar,
    Key,
    Border,
    Focus,
    Cursor,
    IdleCursor,
    Found,
    Boundary,
    Pass,
    Fail,
    Warning,
    Judge,
    Suggestion,
    Keyword,
    String,
    Comment,
    Number,
    Function,
    Variable,
    Added,
    Removed,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Depth {
    NoColor,
    Indexed,
    TrueColor,
}

#[derive(Debug, Clone)]
pub struct Theme {
    styles: HashMap<Role, Style>,
    depth: Depth,
    /// Marks and borders are drawn with ASCII characters.
    pub ascii: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    /// The built-in theme that supplies the roles left out.
    inherits: Option<Base>,
    #[serde(default)]
    styles: HashMap<Role, Spec>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Base(HashMap<Role, Spec>);

impl TryFrom<String> for Base {
    type Error = String;
    fn try_from(name: String) -> Result<Self, String> {
        let theme = built_in(&name)
            .and_then(Result::ok)
            .ok_or_else(|| format!("inherits must be one of {}", names()))?;
        Ok(Base(theme.styles))
    }
}

fn names() -> String {
    BUILT_IN.map(|(name, _)| name).join(", ")
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Spec(Style);

impl TryFrom<String> for Spec {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let color = |word: &str| {
            (word.parse::<Color>())
                .map_err(|_| format!("{word:?} is not a colour; write #rrggbb, a name or 0 to 255"))
        };
        let (mut style, mut words) = (Style::new(), text.split_whitespace());
        while let Some(word) = words.next() {
            style = match word {
                "bold" => style.add_modifier(Modifier::BOLD),
                "dim" => style.add_modifier(Modifier::DIM),
                "italic" => style.add_modifier(Modifier::ITALIC),
                "underline" => style.add_modifier(Modifier::UNDERLINED),
                "reverse" => style.add_modifier(Modifier::REVERSED),
                "on" => style.bg(color(words.next().unwrap_or(""))?),
                word => style.fg(color(word)?),
            };
        }
        Ok(Spec(style))
    }
}

fn built_in(name: &str) -> Option<Result<ThemeFile>> {
    let (_, text) = BUILT_IN
        .iter()
        .find(|(known, _)| *known == name.replace("color", "colour"))?;
    Some(file::parse_toml(text, Path::new(name)))
}

impl Theme {
    /// A built-in theme, a file in the user's `themes` folder, or a path.
    pub fn load(name: Option<&str>) -> Result<Theme> {
        let name = name.unwrap_or("dark");
        let own = built_in(name).unwrap_or_else(|| {
            let in_config =
                crate::folders::config_folder().map(|f| f.join(format!("themes/{name}.toml")));
            let path = in_config.filter(|path| path.exists());
            let path = path.unwrap_or_else(|| crate::folders::expand_home(Path::new(name)));
            let text = file::read_text(&path);
            let text = text.ok().with_context(|| {
                format!("there is no theme {name}; use {} or a theme file", names())
            })?;
            file::parse_toml(&text, &path)
        })?;
        let Base(base) = own
            .inherits
            .map_or_else(|| Base::try_from("dark".to_owned()), Ok)
            .map_err(anyhow::Error::msg)?;
        let variable = |name| std::env::var(name).unwrap_or_default();
        let depth = match (&*variable("NO_COLOR"), &*variable("COLORTERM")) {
            ("", "truecolor" | "24bit") => Depth::TrueColor,
            ("", _) => Depth::Indexed,
            _ => Depth::NoColor,
        };
        let specs = base.into_iter().chain(own.styles);
        let styles = specs.map(|(role, Spec(style))| {
            let shown_by_color_alone = matches!(role, Role::Cursor | Role::Found | Role::Bar);
            match depth.fit(style) {
                style if depth == Depth::NoColor && shown_by_color_alone => {
                    (role, style.add_modifier(Modifier::REVERSED))
                }
                style => (role, style),
            }
        });
        Ok(Theme {
            styles: styles.collect(),
            depth,
            ascii: false,
        })
    }

    pub fn style(&self, role: Role) -> Style {
        self.styles.get(&role).copied().unwrap_or_default()
    }

    /// The colours that a recorded program asked for.
    pub fn recorded(&self, attributes: terminal::Attributes) -> Style {
        let color = |color| match color {
            terminal::Color::Indexed(index) => Color::Indexed(index),
            terminal::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
        };
        let mut style = Style {
            fg: attributes.foreground.map(color),
            bg: attributes.background.map(color),
            ..Style::new()
        };
        // On the theme's background, its own shades stay readable where the terminal's may not.
        if let (Some(Color::Indexed(index @ 0..16)), None) = (style.fg, style.bg) {
            use Role::*;
            let shades = [Dim, Fail, Pass, Warning, Function, Keyword, Variable, Text];
            style.fg = self.style(shades[index as usize % 8]).fg;
        }
        style.add_modifier.set(Modifier::BOLD, attributes.bold);
        style
            .add_modifier
            .set(Modifier::UNDERLINED, attributes.underline);
        self.depth.fit(style)
    }
}

/// The config's theme, unless a flag names another.
pub fn chosen(named: Option<&str>, config: &crate::config::Config) -> Result<Theme> {
    let Some(configured) = config.theme.as_ref().filter(|_| named.is_none()) else {
        return Theme::load(named);
    };
    let beside = config
        .source
        .as_ref()
        .map(|(path, _)| path.with_file_name(configured.get_ref()))
        .filter(|path| path.is_file());
    Theme::load(
        beside
            .as_deref()
            .and_then(Path::to_str)
            .or(Some(configured.get_ref())),
    )
    .with_context(|| config.place(configured))
}

impl Depth {
    fn fit(self, style: Style) -> Style {
        let fit = |color| match (self, color) {
            (Depth::NoColor, _) => None,
            (Depth::Indexed, Color::Rgb(r, g, b)) => Some(Color::Indexed(nearest_indexed(r, g, b))),
            _ => Some(color),
        };
        Style {
            fg: style.fg.and_then(fit),
            bg: style.bg.and_then(fit),
            ..style
        }
    }
}

/// The nearest of xterm's 6×6×6 cube and its 24 greys.
fn nearest_indexed(r: u8, g: u8, b: u8) -> u8 {
    const LEVELS: [i32; 6] = [0, 95, 135, 175, 215, 255];
    let wanted = [r, g, b].map(i32::from);
    let distance = |rgb: [i32; 3]| (0..3).map(|i| (rgb[i] - wanted[i]).pow(2)).sum::<i32>();
    let cube = wanted.map(|value| {
        (0..6)
            .min_by_key(|&i| (LEVELS[i] - value).abs())
            .unwrap_or(0)
    });
    let grey = ((wanted.iter().sum::<i32>() / 3 - 3) / 10).clamp(0, 23);
    if distance([8 + 10 * grey; 3]) < distance(cube.map(|i| LEVELS[i])) {
        232 + grey as u8
    } else {
        (16 + 36 * cube[0] + 6 * cube[1] + cube[2]) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Folder;

    #[test]
    fn every_built_in_theme_gives_every_role() {
        for (name, _) in BUILT_IN {
            let roles = built_in(name).unwrap().unwrap().styles.len();
            assert_eq!(roles, Role::Removed as usize, "{name}");
        }
    }

    #[test]
    fn a_wrong_theme_is_named_by_file_and_line() {
        let folder = Folder::new();
        for (line, cause) in [
            ("pass = \"grean\"", "not a colour"),
            ("pas = \"green\"", "`pass`"),
        ] {
            let path = folder.write("mine.toml", format!("[styles]\ndim = \"8\"\n{line}\n"));
            let message = Theme::load(path.to_str()).unwrap_err().to_string();
            assert!(
                message.contains("mine.toml:3: ") && message.contains(cause),
                "{message}"
            );
        }
    }

    fn luminance(color: Color) -> f64 {
        let Color::Rgb(r, g, b) = color else {
            panic!("{color:?}")
        };
        let linear = [r, g, b].map(|value| f64::from(value) / 255.0).map(|v| {
            if v <= 0.04045 {
                v / 12.92
            } else {
                ((v + 0.055) / 1.055).powf(2.4)
            }
        });
        0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]
    }

    #[test]
    fn every_built_in_theme_has_every_role_and_the_contrast_that_wcag_asks() {
        let roles = built_in("dark").unwrap().unwrap().styles.len();
        for (name, _) in BUILT_IN {
            let styles = built_in(name).unwrap().unwrap().styles;
            assert_eq!(styles.len(), roles, "{name}");
            let Spec(text) = styles[&Role::Text];
            for (role, Spec(style)) in styles.iter().filter(|(role, _)| **role != Role::Border) {
                let colors = [style.fg.or(text.fg), style.bg.or(text.bg)];
                if name == "terminal" {
                    assert!(
                        !colors.iter().any(|color| matches!(
                            color,
                            Some(Color::Rgb(..) | Color::Indexed(16..))
                        ))
                    );
                    continue;
                }
                let [a, b] = colors.map(|color| luminance(color.unwrap()) + 0.05);
                assert!(
                    a.max(b) / a.min(b) >= if name == "high-contrast" { 7.0 } else { 4.5 },
                    "{name}: {role:?}"
                );
            }
        }
    }
}
