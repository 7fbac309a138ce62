# Vivado's dialog for the IP. There is nothing to set but its name: `sonoflow build` has fixed the rest.
proc init_gui {IPINST} {
    ipgui::add_param $IPINST -name Component_Name
}
