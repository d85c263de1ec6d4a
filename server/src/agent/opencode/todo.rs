//! OpenCode sends no ACP plan. It keeps one with its `todowrite` tool.

use crate::agent::translate;
use chat_bridge_protocol::PlanStep;
use serde_json::Value;

/// The plan that a finished call of `tool` with the arguments `input` has set, if it is that tool.
pub fn plan_set_by(tool: &str, input: &str) -> Option<Vec<PlanStep>> {
    let input: Value = (tool == "todowrite").then(|| serde_json::from_str(input).ok())??;
    translate::plan(&input["todos"])
}
