//! The frames of `/ws` with which a tab offers its page's tools.

use crate::{
    conversation::Feed,
    page::{self, Attached, TAB_ID_BYTES},
    refused::Refused,
};
use chat_bridge_protocol::{PageTool, ServerFrame};

/// Replaces the tab's tools, and gives the reply.
pub fn offer(
    feed: Option<&Feed>,
    attached: &mut Option<Box<Attached>>,
    tab: String,
    tools: Vec<PageTool>,
) -> Result<ServerFrame, Refused> {
    let conversation = &feed.ok_or_else(|| Refused::bad("No conversation is open."))?.conversation;
    if tab.len() > TAB_ID_BYTES {
        return Err(Refused::bad(format!("A tab's id has at most {TAB_ID_BYTES} bytes.")));
    }
    let (tools, problems) = page::admit(tools, |name| conversation.permit_page_tool(name));
    attached.take_if(|attached| attached.tab != tab);
    attached.get_or_insert_with(|| Box::new(conversation.page.attach(tab))).offer(tools);
    Ok(ServerFrame::PageTools { problems })
}
