-- An Lmod module for the tree that holds this file, wherever that has been moved.
local root = myFileName():gsub("/share/modulefiles/[^/]+/[^/]+$", "")

whatis("Name: Backsolve")
whatis("Description: from measurements back to their causes")
help("Infrared temperatures, sound maps and the coefficients of equations. Start with: man 7 backsolve")

prepend_path("PATH", pathJoin(root, "bin"))
prepend_path("MANPATH", pathJoin(root, "share/man"))
prepend_path("CMAKE_PREFIX_PATH", root)
prepend_path("XDG_DATA_DIRS", pathJoin(root, "share"))
prepend_path("FPATH", pathJoin(root, "share/zsh/site-functions"))
append_path("GNUMAKEFLAGS", "-I" .. pathJoin(root, "include"), " ")
setenv("BACKSOLVE_SHARE", pathJoin(root, "share/backsolve"))
