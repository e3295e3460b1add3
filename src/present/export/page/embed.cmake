# Puts the style and the scripts into page.html, and writes it to OUTPUT as two C strings: what
# stands before the place for its data, and what stands after.
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)

function(inline element reference)
    string(REGEX MATCHALL "${reference}" tags "${page}")
    foreach(tag IN LISTS tags)
        string(REGEX REPLACE "${reference}" "\\1" name "${tag}")
        file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} text)
        string(REPLACE "${tag}" "<${element}>\n${text}</${element}>" page "${page}")
    endforeach()
    set(page "${page}" PARENT_SCOPE)
endfunction()

function(write_string name text)
    string(HEX "${text}" bytes)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    file(APPEND ${OUTPUT} "const unsigned char ${name}[] = {${bytes}0};\n")
endfunction()

inline(style [[<link rel="stylesheet" href="([^"]+)">]])
inline(script [[<script src="([^"]+)"></script>]])
string(REGEX MATCH "^(.*)@PROFILE@(.*)$" whole "${page}")
set(head "${CMAKE_MATCH_1}")
set(tail "${CMAKE_MATCH_2}")
file(WRITE ${OUTPUT} "/* Made from src/present/export/page by embed.cmake. */\n")
write_string(page_head "${head}")
write_string(page_tail "${tail}")
