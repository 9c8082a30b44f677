package widget

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"clark/db"
	"clark/server/wire"
)

const (
	maxTreeNodes = 200
	maxTreeDepth = 12
)

func tree() kind {
	return define(definition[wire.TreeProps, wire.TreeState, wire.None]{
		about: about{name: "tree", family: familyStructure, use: "a nested outline", sample: `{
			"title": "Launch plan", "initiallyExpanded": ["site"], "nodes": [
				{"id": "site", "label": "Website", "icon": "project", "children": [
					{"id": "copy", "label": "Copy", "icon": "document", "secondary": "In review"},
					{"id": "shop", "label": "Shop", "icon": "folder", "children": [{"id": "pay", "label": "Payments", "icon": "task"}]}]},
				{"id": "team", "label": "Team", "icon": "group", "children": [{"id": "design", "label": "Designer", "icon": "person"}]}]}`},
		check:   checkTree,
		restore: restoreTree,
		events: []event[wire.Tree]{
			on("tree.select", func(t *wire.Tree, in wire.Selection) error {
				return selectOne(&t.State.Selection, in, outline(t.Props).ids())
			}),
			on("tree.toggle", toggleBranch),
		},
		text: func(t *wire.Tree) string {
			return strings.Join(db.Map(outline(t.Props), func(n outlined) string {
				return strings.Repeat("  ", len(n.path)-1) + "- " + joined(": ", n.Label, n.Secondary)
			}), "\n")
		},
		summary: func(t *wire.Tree) string {
			nodes := outline(t.Props)
			open := db.Map(t.State.ExpandedIDs, func(id string) string { return nodes.find(id).Label })
			selected := joined(" ", strings.Join(nodes.find(t.State.SelectedID).path, " > "), bracketed(t.State.SelectedID))
			return joined(" ", fmt.Sprintf("%d items.", len(nodes)), labelled("Selected", selected), labelled("Open", open...))
		},
	})
}

// outlined is a node with the labels that lead to it, its own included.
type outlined struct {
	wire.TreeNode
	path []string
}

type treeOutline []outlined

func outline(props wire.TreeProps) (all treeOutline) {
	var walk func(nodes []wire.TreeNode, above []string)
	walk = func(nodes []wire.TreeNode, above []string) {
		for _, node := range nodes {
			path := append(slices.Clip(above), node.Label)
			all = append(all, outlined{node, path})
			walk(node.Children, path)
		}
	}
	walk(props.Nodes, nil)
	return all
}

func (o treeOutline) ids() idSet { return idsOf(o, func(n outlined) string { return n.ID }) }

func (o treeOutline) find(id string) outlined {
	return first(o, func(n outlined) bool { return n.ID == id })
}

func (o treeOutline) isLeaf(id string) bool { return len(o.find(id).Children) == 0 }

func checkTree(_ context.Context, _ *holdings, props *wire.TreeProps) error {
	nodes := outline(*props)
	if len(nodes) > maxTreeNodes {
		return refuse("the tree has %d nodes, and the limit is %d", len(nodes), maxTreeNodes)
	}
	if deep := first(nodes, func(n outlined) bool { return len(n.path) > maxTreeDepth }); deep.ID != "" {
		return refuse("the node %s is %d deep, and the limit is %d", quoted(deep.ID), len(deep.path), maxTreeDepth)
	}
	if i := slices.IndexFunc(props.InitiallyExpanded, nodes.isLeaf); i >= 0 {
		return refuse("initiallyExpanded names %s, which is not a node with children", quoted(props.InitiallyExpanded[i]))
	}
	return distinct(db.Map(nodes, func(n outlined) string { return n.ID }), props.InitiallyExpanded)
}

func restoreTree(t *wire.Tree) {
	nodes := outline(t.Props)
	if t.State.ExpandedIDs == nil {
		t.State.ExpandedIDs = append([]string{}, t.Props.InitiallyExpanded...)
	}
	t.State.ExpandedIDs = slices.DeleteFunc(t.State.ExpandedIDs, nodes.isLeaf)
	if !nodes.ids()[t.State.SelectedID] {
		t.State.SelectedID = ""
	}
}

type toggling struct {
	NodeID   string `json:"nodeId" maxLength:"120"`
	Expanded bool   `json:"expanded"`
}

func toggleBranch(t *wire.Tree, in toggling) error {
	if outline(t.Props).isLeaf(in.NodeID) {
		return refuse("%s is not a node with children", quoted(in.NodeID))
	}
	t.State.ExpandedIDs = slices.DeleteFunc(t.State.ExpandedIDs, func(id string) bool { return id == in.NodeID })
	if in.Expanded {
		t.State.ExpandedIDs = append(t.State.ExpandedIDs, in.NodeID)
	}
	return nil
}
