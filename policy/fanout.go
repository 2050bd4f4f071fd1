package policy

// Wave counts what went wrong in one wave of a batch of launches.
type Wave struct {
	// ProviderFailures are retryable launch errors and new retry exhaustions.
	ProviderFailures int
	// Blocking are non-retryable errors.
	Blocking int
	// Unsettled runs had shown nothing when the wave's wait was over.
	Unsettled int
}

// FirstWidth is the width of a batch's first wave.
func (g Generation) FirstWidth(requested int) int {
	if requested == 1 {
		return 1
	}
	return g.clamp(requested)
}

// NextWidth gives the width that follows a wave, and the reason.
func (g Generation) NextWidth(requested, width int, wave Wave) (next int, why string) {
	switch {
	case requested == 1:
		return 1, "serial mode never adapts"
	case wave.ProviderFailures > 0:
		return g.clamp(width - 1), "the provider failed in the last wave"
	case wave.Blocking > 0:
		return g.clamp(width), "the last wave had non-retryable errors"
	case wave.Unsettled > 0:
		return g.clamp(width), "the last wave had not settled in time"
	}
	return g.clamp(width + 1), "the last wave was clean"
}

func (g Generation) clamp(width int) int { return min(max(width, g.CandidateMin), g.CandidateMax) }
