//! Arranges a turn's parts as the tool mode asks, with a signal for each thing that can change by itself.

use chat_bridge_protocol::{
    Approval, FileInfo, Form, Notice, PageContext, Part, PartId, PlanStep, Tool, ToolMode, ToolState, Turn, TurnId,
    TurnState, Welcome,
};
use leptos::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Items are listed in pages of this many part ids, so that adding one does not walk all the others.
const PAGE: u32 = 64;

pub type Call = ArcRwSignal<Tool>;

/// A turn, as the views see it.
#[derive(Clone)]
pub struct TurnModel {
    pub id: TurnId,
    /// Tells this turn from one with the same id before a reset.
    pub key: u32,
    pub question: String,
    pub files: Vec<FileInfo>,
    pub context: Option<PageContext>,
    pub state: ArcRwSignal<TurnState>,
    pub activity: ArcRwSignal<Activity>,
    pub pages: ArcRwSignal<Vec<Page>>,
}

/// What already shows that the agent is at work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Nothing,
    Writing,
    Calling,
}

#[derive(Clone)]
pub struct Page {
    pub number: u32,
    pub items: ArcRwSignal<Vec<(ItemKey, Item)>>,
}

/// The part at which an item stands, and whether it is that part itself or a summary in front of it.
pub type ItemKey = (PartId, bool);

#[derive(Clone)]
pub enum Item {
    /// The HTML stays in the transcript. This says how many of its bytes are as they were last drawn.
    Text(ArcRwSignal<usize>),
    Plan(ArcRwSignal<Vec<PlanStep>>),
    /// The neighbouring parts that make up one thought.
    Thought(ArcRwSignal<Vec<ArcRwSignal<String>>>),
    Form(ArcRwSignal<Form>),
    Call(Call),
    File(FileInfo),
    Notice(Notice),
    Approval(ArcRwSignal<Approval>),
    Status(Status),
    Trace(Trace),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub open: usize,
    pub finished: usize,
    /// Those of the finished that failed or were refused.
    pub unsuccessful: usize,
}

#[derive(Clone, Default)]
pub struct Status {
    /// The newest call that is not over.
    pub current: ArcRwSignal<Option<Call>>,
    pub tally: ArcRwSignal<Tally>,
}

/// One block of a trace.
#[derive(Clone)]
pub struct Trace {
    pub number: usize,
    pub blocks: ArcRwSignal<usize>,
    pub calls: ArcRwSignal<Vec<(PartId, Call)>>,
    pub tally: ArcRwSignal<Tally>,
}

/// Keeps one turn's model in step with the transcript.
pub struct Layout {
    pub model: TurnModel,
    texts: BTreeMap<PartId, ArcRwSignal<usize>>,
    /// Each with the tally that counts it.
    calls: BTreeMap<PartId, (Call, ArcRwSignal<Tally>)>,
    open: BTreeSet<PartId>,
    status: Option<Status>,
    trace: Option<Trace>,
}

impl Layout {
    pub fn new(turn: &Turn, key: u32) -> Self {
        let model = TurnModel {
            id: turn.id,
            key,
            question: turn.text.clone(),
            files: turn.files.clone(),
            context: turn.context.clone(),
            state: ArcRwSignal::new(turn.state),
            activity: ArcRwSignal::new(Activity::Nothing),
            pages: ArcRwSignal::default(),
        };
        Self { model, texts: BTreeMap::new(), calls: BTreeMap::new(), open: BTreeSet::new(), status: None, trace: None }
    }

    /// Takes note that a part is new or has changed; a text part, after its first `keep` bytes.
    pub fn update(&mut self, turn: &Turn, id: PartId, keep: usize, welcome: &Welcome) {
        match turn.part(id) {
            Some(Part::Text(_)) => self.update_text(id, keep),
            Some(Part::Plan(steps)) => match self.item(id) {
                Some(Item::Plan(shown)) => shown.set(steps.clone()),
                _ => self.place((id, true), Item::Plan(ArcRwSignal::new(steps.clone()))),
            },
            Some(Part::Form(form)) => match self.item(id) {
                Some(Item::Form(shown)) => shown.set(form.clone()),
                _ => self.place((id, true), Item::Form(ArcRwSignal::new(form.clone()))),
            },
            Some(Part::Thought(text)) => self.update_thought(turn, id, text),
            Some(Part::Tool(tool)) => self.update_call(id, tool, welcome),
            Some(Part::File(file)) => self.place((id, true), Item::File(file.clone())),
            Some(Part::Notice(notice)) => self.place((id, true), Item::Notice(notice.clone())),
            Some(Part::Approval(approval)) => match self.item(id) {
                Some(Item::Approval(shown)) => shown.set(approval.clone()),
                _ => self.place((id, true), Item::Approval(ArcRwSignal::new(approval.clone()))),
            },
            None => {}
        }
        let activity = match turn.parts.last() {
            Some((_, Part::Text(html))) if !html.is_empty() => Activity::Writing,
            _ if self.open.is_empty() => Activity::Nothing,
            _ => Activity::Calling,
        };
        if self.model.activity.get_untracked() != activity {
            self.model.activity.set(activity);
        }
    }

    fn update_text(&mut self, id: PartId, keep: usize) {
        if let Some(unchanged) = self.texts.get(&id) {
            return unchanged.update(|unchanged| *unchanged = keep.min(*unchanged));
        }
        let unchanged = ArcRwSignal::new(0);
        self.texts.insert(id, unchanged.clone());
        self.place((id, true), Item::Text(unchanged));
    }

    fn update_thought(&self, turn: &Turn, id: PartId, text: &str) {
        let is_thought = |earlier: &u32| matches!(turn.part(PartId(*earlier)), Some(Part::Thought(_)));
        let first = PartId((0..id.0).rev().take_while(is_thought).last().unwrap_or(id.0));
        self.place((first, true), Item::Thought(ArcRwSignal::default()));
        let Some(Item::Thought(pieces)) = self.item(first) else { return };
        let held = pieces.read_untracked().get((id.0 - first.0) as usize).cloned();
        match held {
            Some(piece) => piece.set(text.into()),
            None => pieces.write().push(ArcRwSignal::new(text.into())),
        }
    }

    fn update_call(&mut self, id: PartId, tool: &Tool, welcome: &Welcome) {
        let before = self.calls.get(&id).map(|(call, _)| call.read_untracked().state);
        if before.is_none() {
            let call = Call::new(tool.clone());
            let tally = match welcome.tool_mode {
                ToolMode::Off | ToolMode::Events => ArcRwSignal::default(),
                ToolMode::Status => self.join_status(id),
                ToolMode::Trace => self.join_trace(id, &call, welcome.max_trace_entries as usize),
            };
            self.calls.insert(id, (call, tally));
        }
        let (call, tally) = &self.calls[&id];
        call.set(tool.clone());
        tally.update(|tally| tally.recount(before, tool.state));
        if tool.state.is_open() {
            self.open.insert(id);
        } else {
            self.open.remove(&id);
        }
        if let Some(status) = &self.status {
            let current = self.open.last().map(|id| self.calls[id].0.clone());
            if *status.current.read_untracked() != current {
                status.current.set(current);
            }
        }
        let has_own_row = match welcome.tool_mode {
            ToolMode::Off | ToolMode::Events => true,
            // The status line has no room for output that the admin wants shown.
            ToolMode::Status => tool.output.is_some() || !tool.edits.is_empty(),
            ToolMode::Trace => false,
        };
        if has_own_row {
            self.place((id, true), Item::Call(call.clone()));
        }
    }

    fn join_status(&mut self, id: PartId) -> ArcRwSignal<Tally> {
        let status = self.status.clone().unwrap_or_else(|| {
            let status = Status::default();
            self.place((id, false), Item::Status(status.clone()));
            status
        });
        self.status.insert(status).tally.clone()
    }

    fn join_trace(&mut self, id: PartId, call: &Call, block_size: usize) -> ArcRwSignal<Tally> {
        let trace = match self.trace.take() {
            Some(trace) if trace.calls.read_untracked().len() < block_size => trace,
            full => {
                let (number, blocks) = full.map_or((1, ArcRwSignal::default()), |full| (full.number + 1, full.blocks));
                blocks.set(number);
                let trace = Trace { number, blocks, calls: ArcRwSignal::default(), tally: ArcRwSignal::default() };
                self.place((id, false), Item::Trace(trace.clone()));
                trace
            }
        };
        trace.calls.write().push((id, call.clone()));
        self.trace.insert(trace).tally.clone()
    }

    /// The item that is the part itself.
    fn item(&self, id: PartId) -> Option<Item> {
        let items = self.model.pages.read_untracked().iter().rfind(|page| page.number == id.0 / PAGE)?.items.clone();
        items.read_untracked().iter().find(|(key, _)| *key == (id, true)).map(|(_, item)| item.clone())
    }

    /// Adds an item unless it is there already.
    fn place(&self, key: ItemKey, item: Item) {
        let (pages, number) = (&self.model.pages, key.0.0 / PAGE);
        let found = pages.read_untracked().binary_search_by_key(&number, |page| page.number);
        let at = found.unwrap_or_else(|at| {
            pages.write().insert(at, Page { number, items: ArcRwSignal::default() });
            at
        });
        let items = pages.read_untracked()[at].items.clone();
        let found = items.read_untracked().binary_search_by_key(&key, |(key, _)| *key);
        if let Err(at) = found {
            items.write().insert(at, (key, item));
        }
    }
}

impl Tally {
    fn recount(&mut self, before: Option<ToolState>, now: ToolState) {
        let count = |counted: &mut usize, counts: fn(ToolState) -> bool| {
            *counted = *counted + usize::from(counts(now)) - usize::from(before.is_some_and(counts));
        };
        count(&mut self.open, ToolState::is_open);
        count(&mut self.finished, |state| !state.is_open());
        count(&mut self.unsuccessful, |state| matches!(state, ToolState::Failed | ToolState::Refused));
    }
}
