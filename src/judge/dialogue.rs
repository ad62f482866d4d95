//! What every reader of runs needs of a model: a run that fits, and a second try at a faulty answer.

use crate::llm::{BYTES_A_TOKEN, Endpoint, Failure, Reply, Request, Turn};
use serde_json::Value;

/// How often the transcript is halved when a server says that it does not fit.
const HALVINGS: u32 = 7;
/// Room for quoting a faulty answer back.
const QUOTED_BYTES: usize = 1000;

/// Sends a request, or finds its answer from before.
pub type Ask<'a> = &'a dyn Fn(&Request) -> Result<Reply, Failure>;

pub struct Unusable {
    pub fault: String,
    pub raw_reply: String,
}

/// The bytes left for the run beside `prompt` bytes of our own words.
pub fn room(endpoint: &Endpoint, prompt: usize) -> usize {
    let tokens = endpoint.context_tokens - endpoint.output_tokens();
    tokens
        .saturating_mul(BYTES_A_TOKEN)
        .saturating_sub(prompt + 2 * QUOTED_BYTES)
}

/// `request` also says whether it had to shorten the run, and so does the result.
pub fn shrinking<T>(
    mut room: usize,
    request: impl Fn(usize) -> (Request, bool),
    attempt: impl Fn(Request) -> Result<T, Failure>,
) -> Result<(T, bool), Failure> {
    for _ in 0..HALVINGS {
        let (request, shortened) = request(room);
        room = (request.bytes() - request.system.len()).min(room) / 2;
        match attempt(request) {
            Err(Failure::TooLong) => {}
            other => return Ok((other?, shortened)),
        }
    }
    Err(Failure::TooLong)
}

/// Adds the end of the reply, and our answer to it.
pub fn follow_up(request: &mut Request, reply: &Reply, answer: String) {
    let quoted = reply.text[reply
        .text
        .ceil_char_boundary(reply.text.len().saturating_sub(QUOTED_BYTES))..]
        .trim();
    // Some servers refuse an empty turn.
    let quoted = if quoted.is_empty() {
        "(nothing)"
    } else {
        quoted
    };
    request.turns.extend([
        Turn::Assistant(quoted.to_owned(), Vec::new()),
        Turn::User(answer),
    ]);
}

/// `read` names a fault in words that can go back to the model.
pub fn converse<T>(
    mut request: Request,
    ask: Ask,
    read: impl Fn(&Reply) -> Result<T, String>,
) -> Result<Result<T, Unusable>, Failure> {
    let first = ask(&request)?;
    let fault = match read(&first) {
        Ok(answer) => return Ok(Ok(answer)),
        Err(fault) => fault,
    };
    follow_up(
        &mut request,
        &first,
        format!(
            "That answer cannot be used: {fault}. Reply again with only the JSON object, corrected."
        ),
    );
    let second = ask(&request)?;
    Ok(read(&second).map_err(|fault| Unusable {
        fault,
        raw_reply: second.text,
    }))
}

/// The last JSON object with this field. Reasoning often drafts answers before the real one, and one
/// inside reasoning that was not finished never counts.
pub fn last_object(reply: &Reply, field: &str) -> Result<Value, String> {
    let text = reply.answer();
    let object_at = |(at, _): (usize, &str)| {
        serde_json::Deserializer::from_str(&text[at..])
            .into_iter::<Value>()
            .next()?
            .ok()
    };
    let mut objects = text.rmatch_indices('{').take(200).filter_map(object_at);
    objects
        .find(|object| object.get(field).is_some())
        .ok_or_else(|| match reply.cut_off {
            true => "it was cut off before the JSON object ended; be briefer".to_owned(),
            false => format!("it holds no JSON object with the field {field}"),
        })
}
