//! Decides which of a page's tools the agent is offered, and words why the others are not.

use chat_bridge_protocol::{PAGE_TOOL_BYTES, PageTool};
use rmcp::model::{JsonObject, Tool};
use serde_json::Value;

const TOOLS: usize = 64;
/// Providers take names of 64 characters, and agents put up to 16 in front.
const NAME_BYTES: usize = 48;

/// Gives the usable tools, and a sentence about each of the others. `permit` is the policy's word on a name.
pub fn admit(written: Vec<PageTool>, permit: impl Fn(&str) -> Result<(), String>) -> (Vec<Tool>, Vec<String>) {
    if written.len() > TOOLS || written.iter().map(PageTool::bytes).sum::<usize>() > PAGE_TOOL_BYTES {
        let limit = format!("No page tool is used: a page may have {TOOLS}, of {PAGE_TOOL_BYTES} bytes together.");
        return (Vec::new(), vec![limit]);
    }
    let (mut tools, mut problems) = (Vec::<Tool>::new(), Vec::new());
    for PageTool { name, description, schema } in written {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let checked = if !is_plain || !(1..=NAME_BYTES).contains(&name.len()) {
            Err(format!("a name has 1 to {NAME_BYTES} ASCII letters, digits, \"_\" or \"-\""))
        } else if tools.iter().any(|tool| tool.name == name) {
            Err("another has the same name".into())
        } else {
            permit(&name).and_then(|()| read_schema(&schema))
        };
        match checked {
            Ok(schema) => tools.push(Tool::new(name, description, schema)),
            Err(why) => problems.push(format!("The page tool {name:?} is not used: {why}.")),
        }
    }
    (tools, problems)
}

/// MCP clients drop the whole list over one schema of another shape.
fn read_schema(text: &str) -> Result<JsonObject, String> {
    let is_usable = |schema: &JsonObject| {
        let are_schemas = |all: &Value| all.as_object().is_some_and(|all| all.values().all(Value::is_object));
        let are_names = |all: &Value| all.as_array().is_some_and(|all| all.iter().all(Value::is_string));
        schema.get("type").is_some_and(|kind| kind == "object")
            && schema.get("properties").is_none_or(are_schemas)
            && schema.get("required").is_none_or(are_names)
    };
    let expected =
        r#"its inputSchema must look like {"type": "object", "properties": {"id": {…}}, "required": ["id"]}"#;
    serde_json::from_str(text).ok().filter(is_usable).ok_or_else(|| expected.into())
}
