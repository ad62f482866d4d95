//! Finds the grade in a verifier's reply, and the tokens that could have stood in its place.

use crate::{
    llm::Reply,
    stats::grade::{Alternative, Grade, Letter},
};

/// The letter that `text` starts with, unless that is the start of a word.
fn leading_letter(text: &str) -> Option<Letter> {
    let mut characters = text.chars();
    let letter = characters.next()?.try_into().ok()?;
    characters
        .next()
        .is_none_or(|next| !next.is_alphanumeric())
        .then_some(letter)
}

/// Where the letter is, after the last `<tag>` or `"tag": "`. Earlier ones are quotations.
fn locate(text: &str, tag: &str) -> Option<(usize, Letter)> {
    let lower = text.to_ascii_lowercase();
    let after = |opening: String| Some(lower.rfind(&opening)? + opening.len());
    let start = after(format!("<{tag}>")).max(after(format!("\"{tag}\"")))?;
    let rest = text[start..].trim_start_matches(|c: char| c.is_whitespace() || ":\"*[".contains(c));
    // "<score> I cannot say" grades nothing.
    let is_closed = rest
        .get(1..)?
        .trim_start_matches([' ', '*', ']'])
        .chars()
        .next()
        .is_none_or(|next| "<\"\n".contains(next));
    Some((
        text.len() - rest.len(),
        leading_letter(rest).filter(|_| is_closed)?,
    ))
}

pub fn read(reply: &Reply, tag: &str) -> Grade {
    let letter = locate(reply.answer(), tag).map(|(_, letter)| letter);
    let stream: String = reply.tokens.iter().map(|token| &*token.text).collect();
    let Some((mut offset, _)) = locate(&stream, tag).filter(|&(_, found)| Some(found) == letter)
    else {
        return Grade {
            letter,
            top: Vec::new(),
        };
    };
    let mut top = Vec::new();
    for token in &reply.tokens {
        // What is fused to the front of the letter, as `>` may be, is on its alternatives too.
        if let Some(fused) = token
            .text
            .get(..offset)
            .filter(|_| offset < token.text.len())
        {
            let alternative = |(text, logprob): &(String, f64)| {
                let bare = text.trim_start();
                let letter =
                    leading_letter(bare.strip_prefix(fused.trim()).unwrap_or(bare).trim_start());
                Alternative {
                    token: text.clone(),
                    logprob: *logprob,
                    letter,
                }
            };
            top = token.top.iter().map(alternative).collect();
            break;
        }
        offset = offset.saturating_sub(token.text.len());
    }
    top.sort_by(|a, b| b.logprob.total_cmp(&a.logprob));
    Grade { letter, top }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llm::Token;

    /// Tokens are divided by `|`. One that starts with `^` has these alternatives; the others have a decoy.
    fn grade(tokens: &str, top: &[(&str, f64)]) -> Grade {
        let token = |text: &str| match text.strip_prefix('^') {
            Some(text) => Token {
                text: text.into(),
                top: top
                    .iter()
                    .map(|(text, share)| (text.to_string(), share.ln()))
                    .collect(),
            },
            None => Token {
                text: text.into(),
                top: vec![("K".into(), 0.0)],
            },
        };
        read(
            &Reply {
                text: tokens.replace(['|', '^'], ""),
                tokens: tokens.split('|').map(token).collect(),
                ..Reply::default()
            },
            "score",
        )
    }

    /// On the scale from T = 1 to A = 20, as the expectations below are worked.
    #[track_caller]
    fn assert_scores(grade: &Grade, top: usize, continuous: f64, discrete: f64) {
        let scores = grade.scores(top);
        let found = [scores.continuous, scores.discrete].map(|score| 1.0 + 19.0 * score.unwrap());
        assert!(
            (found[0] - continuous).abs() < 1e-9 && (found[1] - discrete).abs() < 1e-9,
            "{found:?}"
        );
    }

    #[test]
    fn tokens_with_spaces() {
        let grade = grade(
            "Fine.|<score>|^ A| </score>",
            &[(" A", 0.5), (" The", 0.2), (" C", 0.2), (" T", 0.1)],
        );
        assert_scores(
            &grade,
            20,
            (0.5 * 20.0 + 0.2 * 18.0 + 0.1 * 1.0) / 0.8,
            20.0,
        );
        assert_scores(&grade, 3, (0.5 * 20.0 + 0.2 * 18.0) / 0.7, 20.0);
        assert_scores(&grade, 1, 20.0, 20.0);
    }

    #[test]
    fn lower_case() {
        assert_scores(
            &grade("<score>| |^b|</score>", &[("b", 0.75), ("d", 0.25)]),
            20,
            0.75 * 19.0 + 0.25 * 17.0,
            19.0,
        );
    }

    #[test]
    fn a_tag_fused_with_the_letter() {
        let grade = grade(
            "<|score|^>C|</score>",
            &[(">C", 0.4), (">", 0.3), (">A", 0.2), ("> B", 0.1)],
        );
        assert_scores(
            &grade,
            20,
            (0.4 * 18.0 + 0.2 * 20.0 + 0.1 * 19.0) / 0.7,
            18.0,
        );
    }

    #[test]
    fn a_letter_that_appears_twice() {
        let grade = grade(
            "<score>|^ B| </score>",
            &[(" B", 0.4), (" A", 0.35), ("a", 0.25)],
        );
        assert_scores(&grade, 20, 0.4 * 19.0 + 0.6 * 20.0, 20.0);
    }

    #[test]
    fn a_tag_quoted_earlier() {
        let grade = grade(
            "It printed é |<score>| A| </score>|, so |<score>|^ S| </score>",
            &[(" S", 0.5), (" Q", 0.5)],
        );
        assert_scores(&grade, 20, 0.5 * 2.0 + 0.5 * 4.0, 4.0);
    }

    #[test]
    fn the_second_tries_json() {
        assert_scores(
            &grade(
                "{\"score\":|^ \"A|\"}",
                &[(" \"A", 0.5), (" \"B", 0.25), (" \"", 0.25)],
            ),
            20,
            (0.5 * 20.0 + 0.25 * 19.0) / 0.75,
            20.0,
        );
    }

    #[test]
    fn no_letter_is_no_score() {
        for reply in [
            "Good.",
            "<score>|^ 9| </score>",
            "<score>|^ X| </score>",
            "<score>|^ I| cannot say",
            "<score>",
            "<think>|<score>|^ A| </score>",
            "<score> A </score> or |<score>|^ Awful",
        ] {
            assert_eq!(
                grade(reply, &[(" A", 1.0)]).scores(20),
                Default::default(),
                "{reply}"
            );
        }
    }

    #[test]
    fn without_letters_among_the_logprobs_only_the_discrete_score_is_left() {
        for top in [&[][..], &[("1", 1.0)]] {
            let scores = grade("<score>|^ T| </score>", top).scores(20);
            assert_eq!((scores.continuous, scores.discrete), (None, Some(0.0)));
        }
    }
}
