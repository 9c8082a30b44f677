package wire

// Tree is a nested outline.
type Tree = View[TreeProps, TreeState, None]

// TreeProps describe a tree.
type TreeProps struct {
	Title             string     `json:"title,omitempty" maxLength:"200"`
	Nodes             []TreeNode `json:"nodes" minItems:"1" doc:"At most 200 in all, and 12 deep."`
	InitiallyExpanded []string   `json:"initiallyExpanded,omitempty" maxItems:"200" maxLength:"120" doc:"Ids of nodes with children."`
}

// TreeNode is an item of a tree.
type TreeNode struct {
	ID        string     `json:"id" maxLength:"120"`
	Label     string     `json:"label" maxLength:"200"`
	Secondary string     `json:"secondary,omitempty" maxLength:"300"`
	Icon      string     `json:"icon,omitempty" enum:"branch,document,folder,group,person,project,task"`
	Children  []TreeNode `json:"children,omitempty"`
}

// TreeState is what is selected and open.
type TreeState struct {
	Selection
	ExpandedIDs []string `json:"expandedIds"`
}
