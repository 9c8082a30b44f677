package diagram

import "math"

const placeSweeps = 9

// apart is the least distance between the centres of two neighbours in a rank.
func apart(a, b *vertex) float64 {
	if a.shape != "" && b.shape != "" {
		return a.reach() + boxGap + b.reach()
	}
	return a.reach() + lineGap + b.reach()
}

// placeLayered draws each vertex towards its neighbours, down and up in turn.
func (g *graph) placeLayered() {
	for _, rank := range g.ranks {
		settle(rank) // All wish to be at zero, which centres them.
	}
	for sweep := range placeSweeps {
		g.sweep(sweep%2 == 0, func(rank []*vertex, neighbours func(*vertex) []*vertex) {
			for _, v := range rank {
				v.centre = mean(neighbours(v), v.centre, func(other *vertex) float64 { return other.centre })
			}
			settle(rank)
		})
	}
}

// settle moves the vertices of a rank as little as keeps them in order and apart. Those
// that collide become one block, which sits at the mean of their wishes.
func settle(rank []*vertex) {
	type block struct {
		first      int
		sum, count float64
	}
	blocks := make([]block, 0, len(rank))
	for i, v := range rank {
		if v.key = 0; i > 0 { // Its place if all were packed.
			v.key = rank[i-1].key + apart(rank[i-1], v)
		}
		b := block{i, v.centre - v.key, 1}
		for last := len(blocks) - 1; last >= 0 && blocks[last].sum/blocks[last].count > b.sum/b.count; last-- {
			b, blocks = block{blocks[last].first, blocks[last].sum + b.sum, blocks[last].count + b.count}, blocks[:last]
		}
		blocks = append(blocks, b)
	}
	for _, b := range blocks {
		for _, v := range rank[b.first:][:int(b.count)] {
			v.centre = math.Round(b.sum/b.count) + v.key
		}
	}
}

// placeTree packs each subtree against those before it, and centres its parent over it.
func (g *graph) placeTree() {
	rightmost := make([]*vertex, len(g.ranks))
	var place func(v *vertex)
	place = func(v *vertex) {
		for _, child := range v.next {
			place(child)
		}
		if len(v.next) > 0 {
			v.centre = (v.next[0].centre + v.next[len(v.next)-1].centre) / 2
		}
		if left := rightmost[v.rank]; left != nil {
			v.shift(max(0, left.centre+apart(left, v)-v.centre))
		}
		rightmost[v.rank] = v
	}
	for _, root := range g.ranks[0] {
		place(root)
	}
}

func (v *vertex) shift(by float64) {
	v.centre += by
	for _, child := range v.next {
		child.shift(by)
	}
}
