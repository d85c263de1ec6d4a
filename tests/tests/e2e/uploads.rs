//! Files that people attach: their bytes, their names, and what the agent is given of them.

use crate::prelude::*;
use std::{fs, net::SocketAddr};

/// Uploads in pieces, as the chat does.
pub async fn upload(
    address: SocketAddr,
    headers: &[(&str, &str)],
    name: &str,
    bytes: &[u8],
) -> Result<FileInfo, Denial> {
    let request = |method, path: &str| {
        headers
            .iter()
            .fold(bridge::request(method, address, path), |request, (name, value)| request.header(*name, *value))
    };
    let new = NewFile { name: name.into(), size: bytes.len() as u64 };
    let mut reply = request(Method::POST, "/api/files").json(&new).send().await.unwrap();
    if !reply.status().is_success() {
        return Err(reply.json().await.unwrap());
    }
    let id = reply.json::<FileInfo>().await.unwrap().id.0;
    let mut offset = 0;
    loop {
        let end = bytes.len().min(offset + CHUNK_BYTES as usize);
        let piece = request(Method::PUT, &format!("/api/files/{id}?offset={offset}")).body(bytes[offset..end].to_vec());
        reply = piece.send().await.unwrap();
        if end == bytes.len() {
            return Ok(reply.json().await.unwrap());
        }
        offset = end;
    }
}

pub async fn attach(visitor: &Visitor, name: &str, bytes: &[u8]) -> FileInfo {
    upload(visitor.address, &[(TOKEN_HEADER, visitor.token.as_ref().unwrap())], name, bytes).await.unwrap()
}

pub async fn download(visitor: &Visitor, file: &FileInfo) -> reqwest::Response {
    visitor.request(Method::GET, &format!("/api/files/{}", file.id.0)).send().await.unwrap()
}

#[tokio::test]
async fn a_file_keeps_its_bytes_and_name_and_lands_below_the_workspace_until_it_is_cleared() {
    let mut bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    let bytes: Vec<u8> = (0..2_500_000_u32).map(|at| (at % 251) as u8).collect();
    let file = attach(&visitor, r"C:\Users\me\報告 ü.bin", &bytes).await;
    let twin = attach(&visitor, "../報告 ü.bin", b"heron").await;
    assert_eq!((&*file.name, &*twin.name, &*file.caveats), ("報告 ü.bin", "報告 ü.bin", &[Caveat::Unsupported][..]));
    visitor.asks_about("Look", &[&file, &twin]).await;

    let copies = files::named(&bridge.workspace_of("Look").await.join("uploads"), "報告 ü.bin");
    let mut copies: Vec<_> = copies.iter().map(|path| fs::read(path).unwrap()).collect();
    copies.sort();
    assert!(copies == [bytes.clone(), b"heron".to_vec()]);
    bridge.restart().await;
    visitor.reloads().await;
    assert_eq!(visitor.transcript.turns[0].files, [file.clone(), twin.clone()]);
    assert!(download(&visitor, &file).await.bytes().await.unwrap() == bytes);
    assert_eq!(download(&bridge.visitor().await, &file).await.status(), 404);

    visitor.clears().await;
    eventually("the files to go", || files::holding(&bridge.home(), "heron").is_empty()).await;
    assert_eq!(download(&visitor, &twin).await.status(), 404);
}

#[tokio::test]
async fn the_agent_is_given_the_text_of_documents_however_they_were_saved() {
    let bridge = TestBridge::scripted().await;
    let mut visitor = bridge.visitor().await;
    let utf16: Vec<u8> = "\u{feff}café;12\r\nthé;7\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let table = "\ncafé;12\nthé;7\n</file-";
    let cases: [(&str, &[u8], &str, &[Caveat]); 7] = [
        ("clean.csv", "café;12\nthé;7\n".as_bytes(), table, &[]),
        ("EXCEL.CSV", "\u{feff}café;12\r\nthé;7\r\n".as_bytes(), table, &[]),
        ("notepad.txt", &utf16, table, &[]),
        ("ansi.csv", b"caf\xe9;12\r\nth\xe9;7\r\n", table, &[Caveat::GuessedEncoding]),
        ("plan.docx", &documents::word("R&amp;D in 東京"), "\nR&D in 東京\n", &[]),
        (
            "sales.xlsx",
            &documents::workbook("Zürich, Nord", 0.1 + 0.2),
            "Sales, rows 1 to 1]\n\"Zürich, Nord\",0.3\n",
            &[],
        ),
        ("no extension", &documents::pdf("Invoice 42"), "[Page 1]\nInvoice 42\n", &[]),
    ];
    for (name, bytes, text, caveats) in cases {
        let file = attach(&visitor, name, bytes).await;
        assert_eq!(file.caveats, caveats, "{name}");
        visitor.asks_about(name, &[&file]).await;
        assert_has(&bridge.agent.prompt(name).await.blocks[0], text);
    }
}

#[tokio::test]
async fn what_cannot_be_used_or_is_cut_is_said_before_the_message_is_sent() {
    let bridge = Setup::scripted().config(json!({"limits": {"uploadBytes": 1_000_000}})).start().await;
    let visitor = bridge.visitor().await;
    let long = "row;1\n".repeat(100_000);
    let bomb = documents::word(&"a".repeat(20_000_000));
    let cases: [(&[u8], Caveat); 8] = [
        (long.as_bytes(), Caveat::Cut),
        (&bomb, Caveat::Cut),
        (b"", Caveat::Empty),
        (b"%PDF-1.7 and then nothing", Caveat::Damaged),
        (&documents::pdf(""), Caveat::NoText),
        (&documents::workbook("a", 1.0)[..200], Caveat::Damaged),
        (&documents::archive(&[("a.txt", "a")]), Caveat::Unsupported),
        (documents::PNG, Caveat::NoImages),
    ];
    for (bytes, caveat) in cases {
        assert_eq!(attach(&visitor, "file", bytes).await.caveats, [caveat]);
    }
    let token = [(TOKEN_HEADER, visitor.token.as_deref().unwrap())];
    let refusal = upload(bridge.address, &token, "large", &[0; 1_000_001]).await.unwrap_err();
    assert_eq!(refusal.code, Refusal::FileTooLarge);
    assert_has(&refusal.message, "limits.uploadBytes");
}

#[tokio::test]
async fn nobody_can_send_another_persons_upload() {
    let bridge = TestBridge::scripted().await;
    let (owner, mut other) = (bridge.visitor().await, bridge.visitor().await);
    let files = vec![attach(&owner, "pay.txt", b"heron").await.id];
    other.send(&ClientFrame::Message { text: "Read it".into(), files, id: None, context: None }).await;
    assert_eq!(other.is_refused().await.0, Refusal::NoSuchFile);
    assert!(bridge.agent.prompts().is_empty());
}

#[tokio::test]
async fn real_opencode_without_tools_hands_the_model_a_sheet_and_an_image() {
    let sees = json!({"modalities": {"input": ["text", "image"], "output": ["text"]}});
    let bridge = Setup::opencode(json!({"provider": {"local": {"models": {"scripted": sees}}}})).start().await;
    let mut visitor = bridge.visitor().await;
    let sheet = attach(&visitor, "sales.xlsx", &documents::workbook("Oslo", 1250.0)).await;
    let image = attach(&visitor, "dot.png", documents::PNG).await;
    assert_eq!((image.image.as_deref(), &*image.caveats), (Some("image/png"), &[][..]));
    assert_eq!(visitor.asks_about("Compare", &[&sheet, &image]).await.answer(), "You said: Compare");
    let request = bridge.model.request("Compare");
    assert!(request.mentions("Oslo,1250") && request.mentions("data:image/png;base64,"), "{request:?}");
}
