//! Content that is not text, on its way to the agent and back.

use agent_client_protocol::v1::schema::{self as acp, ContentBlock, EmbeddedResourceResource as Resource};
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// A piece of a prompt. There is no link among them: an agent reads a linked file wherever it lies.
pub enum Block {
    Text(String),
    Image { kind: String, base64: String },
}

impl From<Block> for ContentBlock {
    fn from(block: Block) -> Self {
        match block {
            Block::Text(text) => text.into(),
            Block::Image { kind, base64 } => Self::Image(acp::ImageContent::new(base64, kind)),
        }
    }
}

/// A file that the agent sends or points to. A name may be a whole path.
#[derive(Debug)]
pub enum Media {
    Base64 { name: String, data: String },
    Text { name: String, text: String },
    Link { name: String, address: String },
}

pub fn of(block: ContentBlock) -> Option<Media> {
    let name = |uri: &str| percent_decode_str(uri.split(['?', '#']).next().unwrap_or(uri)).decode_utf8_lossy().into();
    Some(match block {
        ContentBlock::Image(image) => unnamed("image", &image.mime_type, image.data),
        ContentBlock::Audio(audio) => unnamed("audio", &audio.mime_type, audio.data),
        ContentBlock::ResourceLink(link) => Media::Link { name: link.name, address: link.uri },
        ContentBlock::Resource(block) => match block.resource {
            Resource::BlobResourceContents(blob) => Media::Base64 { name: name(&blob.uri), data: blob.blob },
            Resource::TextResourceContents(text) => Media::Text { name: name(&text.uri), text: text.text },
            _ => return None,
        },
        _ => return None,
    })
}

/// The images in a tool's output that is MCP content as JSON: one block, a list, or either under `content`.
pub fn in_output(output: &str) -> Vec<Media> {
    let is_candidate = output.trim_start().starts_with(['{', '[']) && output.contains("\"image\"");
    let json: Value = is_candidate.then(|| serde_json::from_str(output).ok()).flatten().unwrap_or_default();
    let content = json.get("content").unwrap_or(&json);
    let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let image = |block: &Value| {
        let data = block["data"].as_str().filter(|_| block["type"] == "image")?;
        Some(unnamed("image", block["mimeType"].as_str().unwrap_or("image/png"), data.into()))
    };
    blocks.iter().filter_map(image).collect()
}

fn unnamed(stem: &str, media_type: &str, data: String) -> Media {
    let extension = media_type.split(['/', '+', ';']).nth(1).unwrap_or("bin");
    Media::Base64 { name: format!("{stem}.{extension}"), data }
}
