# The processing system divides a PLL, so the clock that Vivado times need not be the one asked for:
# it may make 187.5 MHz of 200. The board's PLL may differ again. Timing is judged at the clock asked for.

proc period_ns {settings} {
    return [expr {1000.0 / [dict get $settings clock_mhz]}]
}

# Tightens a slower clock to the wanted period. Of a faster one, returns the time that it leaves spare.
proc constrain_clock {settings} {
    set clock [get_clocks [dict get {zynq7 clk_fpga_0 zynqmp clk_pl_0} [dict get $settings family]]]
    set spare_ns [expr {round(1000 * ([period_ns $settings] - [get_property PERIOD $clock])) / 1000.0}]
    if {$spare_ns >= 0} {
        return $spare_ns
    }
    set_clock_uncertainty -setup [expr {-$spare_ns}] $clock
    return 0
}

proc worst_slack {check} {
    return [get_property SLACK [get_timing_paths -max_paths 1 -nworst 1 $check]]
}

# Physical optimisation of the routed design often wins the last few tenths of a nanosecond.
proc close_timing {spare_ns} {
    foreach directive {Explore AggressiveExplore} {
        if {[worst_slack -setup] + $spare_ns >= 0} {
            return
        }
        puts "Timing is not met yet. Trying phys_opt_design -directive $directive"
        phys_opt_design -directive $directive
    }
}

# The fastest clock of at least this period: one that the board's PLL makes, or else a whole number of MHz.
proc clock_of_period {settings ns} {
    if {![dict exists $settings pll_mhz]} {
        return [expr {int(1000 / $ns)}]
    }
    set pll_mhz [dict get $settings pll_mhz]
    return [format %g [expr {$pll_mhz / ceil($pll_mhz * $ns / 1000.0)}]]
}

# A design that fails timing gets no bitstream, and the verdict goes back with the results.
proc check_slack {settings spare_ns results} {
    set setup_ns [format %.3f [expr {[worst_slack -setup] + $spare_ns}]]
    set hold_ns [worst_slack -hold]
    record $results slack_ns $setup_ns
    if {$setup_ns < 0} {
        set passing_mhz [clock_of_period $settings [expr {[period_ns $settings] - $setup_ns}]]
        set verdict "The design misses timing at [dict get $settings clock_mhz] MHz by [expr {-$setup_ns}] ns.\
            It would pass at $passing_mhz MHz: build it with --clock $passing_mhz.\
            A design that is less full may also meet the clock. [dict get $settings advice]"
    } elseif {$hold_ns < 0} {
        set verdict "The design misses hold timing by [expr {-$hold_ns}] ns, at any clock.\
            [dict get $settings advice]"
    } else {
        return
    }
    record $results timing_failure $verdict
    error $verdict
}
