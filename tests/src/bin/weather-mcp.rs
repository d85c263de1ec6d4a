//! An MCP server on stdio with one tool, `get_forecast`.

use serde_json::{Value, json};

fn main() {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let request: Value = serde_json::from_str(&line).expect("the client writes JSON");
        let Some(id) = request.get("id") else { continue };
        let reply = match result(request["method"].as_str().unwrap_or_default(), &request["params"]) {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}}),
        };
        println!("{reply}");
    }
}

fn result(method: &str, params: &Value) -> Option<Value> {
    Some(match method {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "weather", "version": "1.0.0"},
        }),
        "ping" => json!({}),
        "tools/list" => json!({"tools": [{
            "name": "get_forecast",
            "description": "Tomorrow's weather in a city",
            "inputSchema": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
        }]}),
        "tools/call" => {
            let city = params["arguments"]["city"].as_str()?;
            json!({"content": [{"type": "text", "text": format!("Sunny in {city}, 21 °C")}]})
        }
        _ => return None,
    })
}
