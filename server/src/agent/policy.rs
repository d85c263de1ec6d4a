//! The tools that the admin named, in the language of OpenCode's `permission` block.
//!
//! Keys and patterns may hold `*` and `?`, and the last rule that matches wins.

use super::placement::Reach;
use anyhow::{Result, bail};
use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

/// Matches every tool, as `*` does. OpenCode merges config files key by key and keeps each key's first
/// position, so a `*` of ours could end up in front of an `allow` from the global file. This key never does.
const EVERYTHING: &str = "**";
/// Tools that neither reach a file nor keep state in a folder.
const STATELESS: &[&str] =
    &["webfetch", "websearch", "codesearch", "todowrite", "todoread", "question", "skill", "task", "doom_loop"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

impl Action {
    fn parse(value: &Value) -> Option<Self> {
        [Self::Allow, Self::Ask, Self::Deny].into_iter().find(|action| value == action.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Debug)]
struct Rule {
    tool: String,
    pattern: String,
    action: Action,
}

/// Whatever no rule allows is denied.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    rules: Vec<Rule>,
}

impl Policy {
    /// Adds the `tools` and `permission` of a config or of one agent in it.
    pub fn read(&mut self, block: &Value) -> Result<()> {
        for (tool, on) in block["tools"].as_object().into_iter().flatten() {
            let tool = if ["write", "patch", "multiedit"].contains(&tool.as_str()) { "edit" } else { tool };
            self.add(tool, "*", if on == true { Action::Allow } else { Action::Deny });
        }
        match &block["permission"] {
            Value::Null => Ok(()),
            Value::Object(tools) => tools.iter().try_for_each(|(tool, rule)| match rule {
                Value::Object(patterns) => {
                    patterns.iter().try_for_each(|(pattern, action)| self.parse(tool, pattern, action))
                }
                action => self.parse(tool, "*", action),
            }),
            action => self.parse("*", "*", action),
        }
    }

    fn parse(&mut self, tool: &str, pattern: &str, action: &Value) -> Result<()> {
        let Some(action) = Action::parse(action) else {
            bail!(r#"the permission for "{tool}" is {action}, but must be "allow", "ask" or "deny""#)
        };
        self.add(tool, pattern, action);
        Ok(())
    }

    pub fn add(&mut self, tool: &str, pattern: &str, action: Action) {
        self.rules.push(Rule { tool: tool.into(), pattern: pattern.into(), action });
    }

    /// Adds only the rules of `other` that deny.
    pub fn narrow(&mut self, other: &Self) {
        self.rules.extend(other.rules.iter().filter(|rule| rule.action == Action::Deny).cloned());
    }

    pub fn never_asking(mut self) -> Self {
        self.rules.iter_mut().filter(|rule| rule.action == Action::Ask).for_each(|rule| rule.action = Action::Deny);
        self
    }

    /// The rules that allow or ask, and that no later rule wholly replaces.
    fn grants(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().enumerate().filter_map(|(at, rule)| {
            let replaces =
                |later: &Rule| matches(&later.tool, &rule.tool) && ["*", &rule.pattern].contains(&&*later.pattern);
            (rule.action != Action::Deny && !self.rules[at + 1..].iter().any(replaces)).then_some(rule)
        })
    }

    /// Whether `tool` may run for some input, at once or after asking.
    pub fn permits(&self, tool: &str) -> bool {
        let mut newest_first = self.rules.iter().rev().filter(|rule| matches(&rule.tool, tool));
        newest_first
            .find(|rule| rule.action != Action::Deny || rule.pattern == "*")
            .is_some_and(|rule| rule.action != Action::Deny)
    }

    pub fn action(&self, tool: &str, input: &str) -> Action {
        let last = self.rules.iter().rfind(|rule| matches(&rule.tool, tool) && matches(&rule.pattern, input));
        last.map_or(Action::Deny, |rule| rule.action)
    }

    /// What a permitted `tool` is subject to, in words that follow its name.
    pub fn conditions(&self, tool: &str) -> &'static str {
        match self.action(tool, "") {
            Action::Allow => "",
            Action::Ask => " (ask)",
            Action::Deny => " (for some input)",
        }
    }

    /// The tools and patterns of tools that are allowed or on "ask".
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.grants().map(|rule| rule.tool.as_str())
    }

    /// Whether some tool of this MCP server may run. Their names are `SERVER_tool`.
    pub fn permits_server(&self, server: &str) -> bool {
        let prefix = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_") + "_";
        self.grants().any(|rule| {
            let literal = rule.tool.split(['*', '?']).next().unwrap_or_default();
            literal.starts_with(&prefix) || literal != rule.tool && prefix.starts_with(literal)
        })
    }

    pub fn reach(&self) -> Reach {
        if self.permits("bash") || self.permits("external_directory") {
            Reach::Machine
        } else if self.grants().any(|rule| !STATELESS.contains(&rule.tool.as_str())) {
            Reach::Workspace
        } else {
            Reach::Nothing
        }
    }

    /// The allowed tools, for the admin to read at start-up.
    pub fn describe(&self) -> String {
        let describe = |rule: &Rule| {
            let tool = if rule.tool == "*" { "every tool not denied" } else { &rule.tool };
            let pattern = if rule.pattern == "*" { String::new() } else { format!(" \"{}\"", rule.pattern) };
            format!("{tool}{pattern}{}", if rule.action == Action::Ask { " (ask)" } else { "" })
        };
        self.grants().map(describe).reduce(|all, next| all + ", " + &next).unwrap_or_else(|| "none".into())
    }

    /// The `permission` block that enforces exactly this policy.
    ///
    /// A JSON object holds each tool once, and moving a rule could change which one wins. So a tool's later
    /// rules go to the end together with every earlier rule that applies to it.
    pub fn to_json(&self) -> Value {
        let mut block = Map::from_iter([(EVERYTHING.to_owned(), json!("deny"))]);
        for (at, rule) in self.rules.iter().enumerate() {
            let mut patterns = Map::new();
            let inherited = |earlier: &&Rule| block.contains_key(&rule.tool) && matches(&earlier.tool, &rule.tool);
            for rule in self.rules[..at].iter().filter(inherited).chain([rule]) {
                if rule.pattern == "*" {
                    patterns.clear();
                }
                patterns.shift_remove(&rule.pattern);
                patterns.insert(rule.pattern.clone(), json!(rule.action.name()));
            }
            // Some tools take only the short form.
            let short = patterns.get("*").filter(|_| patterns.len() == 1).cloned();
            block.shift_remove(&rule.tool);
            block.insert(rule.tool.clone(), short.unwrap_or(Value::Object(patterns)));
        }
        Value::Object(block)
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    WildMatch::new(pattern).matches(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(permission: Value) -> Policy {
        let mut policy = Policy::default();
        policy.read(&json!({ "permission": permission })).unwrap();
        policy
    }

    #[test]
    fn reach_follows_the_furthest_tool() {
        for (permission, reach) in [
            (json!({}), Reach::Nothing),
            (json!({"webfetch": "allow", "bash": "deny"}), Reach::Nothing),
            (json!({"bash": "allow", "*": "deny"}), Reach::Nothing),
            (json!({"read": "allow"}), Reach::Workspace),
            (json!({"weather_*": "ask"}), Reach::Workspace),
            (json!({"bash": {"*": "deny", "git log*": "ask"}}), Reach::Machine),
            (json!({"*": "allow", "bash": "deny"}), Reach::Machine),
            (json!("allow"), Reach::Machine),
        ] {
            assert_eq!(policy(permission.clone()).reach(), reach, "{permission}");
        }
    }

    #[test]
    fn a_server_counts_as_named_by_any_of_its_tools() {
        let policy = policy(json!({"weather_get": "allow", "doc*": "allow", "chrome_*": "deny"}));
        let named = ["weather", "doclibrary", "chrome", "weath"].map(|server| policy.permits_server(server));
        assert_eq!(named, [true, true, false, false]);
    }

    #[test]
    fn the_written_block_decides_as_the_rules_do() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut rules = Policy::default();
            for _ in 0..rng.usize(..6) {
                let tool = ["read", "bash", "db_query", "db_*", "*"][rng.usize(..5)];
                let pattern = if tool.contains('*') { "*" } else { ["*", "a*", "ab"][rng.usize(..3)] };
                rules.add(tool, pattern, [Action::Allow, Action::Ask, Action::Deny][rng.usize(..3)]);
            }
            let written = policy(rules.to_json());
            for tool in ["read", "bash", "db_query", "db_drop", "edit"] {
                for input in ["ab", "ac", "z"] {
                    assert_eq!(written.action(tool, input), rules.action(tool, input), "{tool} {input} in {rules:?}");
                }
            }
        }
    }
}
