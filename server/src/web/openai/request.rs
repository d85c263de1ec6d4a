//! The body of a request for a chat completion. Fields that are not named here are ignored.

use super::{
    error::Error,
    history::{Attachment, History, Message, Role},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;

pub struct Request {
    pub model: String,
    pub stream: bool,
    pub history: History,
}

#[derive(Deserialize)]
struct Body {
    model: String,
    messages: Vec<Written>,
    stream: Option<bool>,
    user: Option<String>,
    safety_identifier: Option<String>,
    n: Option<u64>,
    logprobs: Option<bool>,
    modalities: Option<Vec<String>>,
    tool_choice: Option<Value>,
    function_call: Option<Value>,
    response_format: Option<Value>,
}

#[derive(Deserialize)]
struct Written {
    role: Role,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<Value>>,
}

impl Request {
    pub fn read(body: &[u8]) -> Result<Self, Error> {
        let body: Body = serde_json::from_slice(body).map_err(|error| {
            let reason = error.to_string();
            Error::bad("body", format!("The request cannot be read: {}", &reason[..reason.floor_char_boundary(300)]))
        })?;
        body.check_demands()?;
        let read = |(at, written): (usize, Written)| {
            written.read().map_err(|reason| Error::bad("messages", format!("messages[{at}] {reason}.")))
        };
        let messages = body.messages.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let history = History::new(&body.safety_identifier.or(body.user).unwrap_or_default(), messages)?;
        Ok(Self { model: body.model, stream: body.stream.unwrap_or(false), history })
    }
}

impl Body {
    /// To ignore one of these would give the client a reply that it cannot use.
    fn check_demands(&self) -> Result<(), Error> {
        let forces = |choice: &Value| choice != "auto" && choice != "none" && choice["allowed_tools"]["mode"] != "auto";
        let own_tools = "The agent runs its own tools and never calls the client's, so none can be forced.";
        let demands = [
            ("n", self.n.is_some_and(|n| n != 1), "An agent gives one answer, so n must be 1."),
            ("tool_choice", self.tool_choice.as_ref().is_some_and(forces), own_tools),
            ("function_call", self.function_call.as_ref().is_some_and(forces), own_tools),
            (
                "response_format",
                self.response_format.as_ref().is_some_and(|format| format["type"] != "text"),
                "An agent cannot be held to JSON or to a schema. Leave out response_format, and ask in the message.",
            ),
            ("logprobs", self.logprobs == Some(true), "An agent reports no logprobs."),
            ("modalities", self.modalities.iter().flatten().any(|it| it != "text"), "An agent answers in text only."),
        ];
        let unmet = demands.into_iter().find(|(_, is_made, _)| *is_made);
        unmet.map_or(Ok(()), |(param, _, message)| Err(Error::bad(param, message)))
    }
}

impl Written {
    fn read(self) -> Result<Message, &'static str> {
        let (mut texts, mut files) = (Vec::new(), Vec::new());
        match self.content {
            Value::Null => {}
            Value::String(text) => texts.push(text),
            Value::Array(parts) => {
                for part in &parts {
                    match part["type"].as_str().unwrap_or_default() {
                        kind @ ("text" | "refusal") => {
                            texts.push(part[kind].as_str().ok_or("has a text part without its text")?.to_owned());
                        }
                        "image_url" => files.push(attachment(None, &part["image_url"]["url"])?),
                        "file" => {
                            files.push(attachment(part["file"]["filename"].as_str(), &part["file"]["file_data"])?)
                        }
                        _ => return Err("has a part whose type is not text, image_url or file"),
                    }
                }
            }
            _ => return Err("has content that is neither a string nor a list of parts"),
        }
        // From another model that answered earlier in the same chat.
        texts.extend(self.tool_calls.iter().flatten().map(|call| format!("(called a tool: {call})")));
        Ok(Message { role: self.role, text: texts.join("\n"), files })
    }
}

fn attachment(name: Option<&str>, url: &Value) -> Result<Attachment, &'static str> {
    let data = url.as_str().and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
    let (kind, base64) = data.ok_or("has a file that is not a data: URL in base64. The server fetches no file")?;
    let bytes = BASE64_STANDARD.decode(base64).map_err(|_| "has a file whose base64 is not valid")?;
    let name = name.map_or_else(|| kind.split(['+', ';']).next().unwrap_or(kind).replace('/', "."), str::to_owned);
    Ok(Attachment { name, bytes: bytes.into() })
}
