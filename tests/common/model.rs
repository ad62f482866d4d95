//! A model server on loopback that answers as a test tells it to.

use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

#[derive(Clone)]
pub struct Asked {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub enum Response {
    Says(String),
    CutOff(String),
    /// A whole reply, in whichever protocol was used.
    Body(Value),
    Status(u16, &'static str, String),
    /// Holds the connection until the client gives up.
    Hangs,
}

pub struct Model {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Asked {
    pub fn turns(&self) -> Vec<&str> {
        let messages = self.body["messages"].as_array().unwrap().iter();
        messages
            .filter(|m| m["role"] != "system")
            .map(|m| m["content"].as_str().unwrap())
            .collect()
    }
}

pub fn label(step: u32, outcome: &str) -> Response {
    let label = json!({"reason": "Because.", "candidate_formed": true, "candidate_step": step, "candidate_tool_call_index": 0,
        "boundary_type": "clean", "verification_triggered": true, "verification_outcome": outcome, "checks": [], "first_repair": null});
    Response::Says(label.to_string())
}

/// The text ends in one `<TAG> LETTER </TAG>` for each grade, whose first alternative is the letter.
pub fn grades(grades: &[(&str, &[(char, f64)])]) -> Response {
    let word = |text: String| json!({"token": text, "logprob": 0.0, "top_logprobs": []});
    let mut tokens = vec![word("The output looks right. ".into())];
    for (tag, letters) in grades {
        let top: Value = letters
            .iter()
            .map(|(letter, share)| json!({"token": format!(" {letter}"), "logprob": share.ln()}))
            .collect();
        tokens.extend([
            word(format!("<{tag}>")),
            json!({"token": top[0]["token"], "top_logprobs": top}),
            word(format!(" </{tag}>")),
        ]);
    }
    let text: String = tokens
        .iter()
        .map(|token| token["token"].as_str().unwrap())
        .collect();
    Response::Body(
        json!({"choices": [{"message": {"content": text}, "logprobs": {"content": tokens}}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}),
    )
}

/// One reply of Terminus-2's.
pub fn types(keys: &str, complete: bool) -> Response {
    let commands =
        Vec::from_iter((!keys.is_empty()).then(|| json!({"keystrokes": keys, "duration": 10.0})));
    Response::Says(json!({"analysis": "TEACHER", "plan": "Go on.", "commands": commands, "task_complete": complete}).to_string())
}

impl Model {
    pub fn start(respond: impl Fn(&Asked) -> Response + Send + Sync + 'static) -> Model {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Model {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            asked: Arc::default(),
        };
        let (respond, log) = (Arc::new(respond), model.asked.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (respond, log) = (respond.clone(), log.clone());
                std::thread::spawn(move || {
                    let asked = read(&stream)?;
                    log.lock().unwrap().push(asked.clone());
                    write(stream, &asked, respond(&asked))
                });
            }
        });
        model
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Option<Asked> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let head = head.to_lowercase();
    let mut body = vec![
        0;
        head.split("content-length: ")
            .nth(1)?
            .lines()
            .next()?
            .parse()
            .ok()?
    ];
    reader.read_exact(&mut body).ok()?;
    Some(Asked {
        head,
        body: serde_json::from_slice(&body).ok()?,
    })
}

fn write(mut stream: TcpStream, asked: &Asked, response: Response) -> Option<()> {
    let reply = |text: String, cut_off: bool| match asked.head.contains("/messages") {
        true => {
            json!({"content": [{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": text}],
            "stop_reason": if cut_off { "max_tokens" } else { "end_turn" }, "usage": {"input_tokens": 1000, "output_tokens": 100}})
        }
        false => {
            json!({"choices": [{"message": {"content": text}, "finish_reason": if cut_off { "length" } else { "stop" }}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 100}})
        }
    };
    let (status, headers, body) = match response {
        Response::Says(text) => (200, "", reply(text, false)),
        Response::Body(body) => (200, "", body),
        Response::CutOff(text) => (200, "", reply(text, true)),
        Response::Status(status, headers, message) => {
            (status, headers, json!({"error": {"message": message}}))
        }
        Response::Hangs => return stream.read(&mut [0]).ok().map(drop),
    };
    let body = body.to_string();
    let whole = format!(
        "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(whole.as_bytes()).ok()
}
