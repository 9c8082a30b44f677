package diagram

import (
	"cmp"
	"slices"
)

const orderSweeps = 12

// reduceCrossings sorts each rank by where its neighbours are, down and up in turn, and
// keeps the best order that it has seen.
func (g *graph) reduceCrossings() {
	best, fewest := g.snapshot(), g.crossings()
	for sweep := 0; sweep < orderSweeps && fewest > 0; sweep++ {
		g.sweep(sweep%2 == 0, func(rank []*vertex, neighbours func(*vertex) []*vertex) {
			for _, v := range rank {
				v.key = mean(neighbours(v), float64(v.order), func(other *vertex) float64 { return float64(other.order) })
			}
			if sweep%4 >= 2 { // Ties go the other way, which gets out of many a rut.
				slices.Reverse(rank)
			}
			slices.SortStableFunc(rank, func(a, b *vertex) int { return cmp.Compare(a.key, b.key) })
			number(rank)
		})
		if count := g.crossings(); count < fewest {
			best, fewest = g.snapshot(), count
		}
	}
	g.ranks = best
	for _, rank := range g.ranks {
		number(rank)
	}
}

// sweep visits the ranks along the flow or against it, with each vertex's neighbours in the rank just left.
func (g *graph) sweep(down bool, visit func(rank []*vertex, neighbours func(*vertex) []*vertex)) {
	for i := 1; i < len(g.ranks); i++ {
		if down {
			visit(g.ranks[i], func(v *vertex) []*vertex { return v.prev })
		} else {
			visit(g.ranks[len(g.ranks)-1-i], func(v *vertex) []*vertex { return v.next })
		}
	}
}

func mean(vertices []*vertex, ifNone float64, of func(*vertex) float64) float64 {
	if len(vertices) == 0 {
		return ifNone
	}
	sum := 0.0
	for _, v := range vertices {
		sum += of(v)
	}
	return sum / float64(len(vertices))
}

func number(rank []*vertex) {
	for i, v := range rank {
		v.order = i
	}
}

func (g *graph) snapshot() [][]*vertex {
	ranks := slices.Clone(g.ranks)
	for i := range ranks {
		ranks[i] = slices.Clone(ranks[i])
	}
	return ranks
}

// crossings counts, for each edge, the earlier ones of its rank that end further on.
func (g *graph) crossings() (count int) {
	var ends []int // Sorted.
	for _, rank := range g.ranks {
		ends = ends[:0]
		for _, v := range rank {
			for _, next := range v.next {
				beyond, _ := slices.BinarySearch(ends, next.order+1)
				count += len(ends) - beyond
			}
			for _, next := range v.next {
				at, _ := slices.BinarySearch(ends, next.order+1)
				ends = slices.Insert(ends, at, next.order)
			}
		}
	}
	return count
}
