//! What Hatchet's `GraphFrame.from_literal` takes: nested `frame`, `metrics` and `children`.

use std::io::{self, Write};

use kp_analysis::sources::Location;
use kp_profile::copy::Volumes;
use kp_profile::text::json_string;
use kp_profile::{Children, NodeId, Summary};

use super::adds_up;

struct Graph<'a> {
    summary: &'a Summary,
    children: Children,
    own_seconds: Vec<f64>,
    volumes: Volumes<'a>,
}

pub fn write(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let children = summary.top_down.tree.children(&summary.names, |node| adds_up(summary, node));
    let mut own_seconds = summary.top_down.tree.self_seconds();
    let parts = summary.top_down.tree.iter().filter(|(_, node)| adds_up(summary, node));
    let recorded: f64 = parts.map(|(id, _)| own_seconds[id.index()]).sum();
    own_seconds[0] = (summary.whole_seconds() - recorded).max(0.0);
    write!(out, "[")?;
    Graph { summary, children, own_seconds, volumes: Volumes::of(summary) }
        .write_node(out, NodeId::ROOT)?;
    writeln!(out, "]")
}

impl Graph<'_> {
    fn write_node(&self, out: &mut impl Write, id: NodeId) -> io::Result<()> {
        let (summary, children) = (self.summary, self.children.of(id));
        let (tree, node) = (&summary.top_down.tree, &summary.top_down.tree[id]);
        let (name, kind, calls, seconds, spread) = match id {
            NodeId::ROOT => {
                let calls = summary.processes.into();
                ("(program)", "program", calls, summary.whole_seconds(), summary.seconds)
            }
            _ => {
                let (name, spread) = (&summary.names[node.name], summary.top_down.spread(id));
                (name, node.kind.as_str(), node.stats.calls, node.stats.seconds, spread)
            }
        };
        let below =
            |of: &dyn Fn(NodeId) -> f64| children.iter().map(|&child| of(child)).sum::<f64>();
        let own = self.own_seconds[id.index()];
        write!(out, r#"{{"frame":{{"name":{},"type":"{kind}""#, json_string(name))?;
        let location = Location::of(tree.source(id), &summary.names);
        if let Some(line) = location.line {
            write!(out, r#","file":{},"line":{line}"#, json_string(location.file))?;
        }
        write!(out, r#"}},"metrics":{{"time (inc)":{seconds:?},"time":{own:?},"calls":{calls},"#)?;
        let bytes = self.volumes.at(node).exact().unwrap_or(0.0);
        write!(out, r#""bytes":{bytes},"rank max (inc)":{:?}"#, spread.max)?;
        for counter in tree.counter_names() {
            let value = match id {
                NodeId::ROOT => below(&|child| tree.counter(counter, child)),
                _ => tree.counter(counter, id),
            };
            let value = serde_json::Value::from(value);
            write!(out, ",{}:{value}", json_string(&format!("{counter} (inc)")))?;
        }
        write!(out, r#"}},"children":["#)?;
        for (place, &child) in children.iter().enumerate() {
            out.write_all(if place == 0 { b"\n" } else { b",\n" })?;
            self.write_node(out, child)?;
        }
        write!(out, "]}}")
    }
}
